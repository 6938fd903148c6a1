from contextlib import closing

import pytest

from kernel_ledger.core.tree import DiskTree
from kernel_ledger.draft.readings import readings
from kernel_ledger.draft.runner import DraftRunner
from kernel_ledger.draft.search import _telling_cases, find_launch
from kernel_ledger.draft.source import read_source
from kernel_ledger.engine.job import Options
from kernel_ledger.engine.pool import Session
from kernel_ledger.ops.catalogue import CATALOGUE
from tests.trees import contract_of

KERNEL = """
@group(0) @binding(0) var<storage, read> foo: array<ELEMENT>;
@group(0) @binding(1) var<storage, read> bar: array<ELEMENT>;
@group(0) @binding(2) var<storage, read_write> baz: array<ELEMENT>;
struct P { MEMBERS }
@group(0) @binding(3) var<uniform> p: P;
@compute @workgroup_size(BLOCK)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) { BODY }
"""


@pytest.fixture(scope="module")
def session():
    with closing(Session()) as session:
        yield session


@pytest.fixture
def search(tmp_path_factory, session):
    def search(op, body, members="n: u32", block="64", element="f32"):
        root = tmp_path_factory.mktemp("search")  # since a worker loads each file only once
        text = KERNEL.replace("BODY", body).replace("MEMBERS", members).replace("BLOCK", block)
        if "groups" not in body:
            text = text.replace(", @builtin(num_workgroups) groups: vec3u", "")
        (root / "k.wgsl").write_text(text.replace("ELEMENT", element))
        source = read_source(DiskTree(root), "k.wgsl", CATALOGUE[op], None)
        bench = DraftRunner(root, "k", Options(), session)
        return find_launch(bench, readings(source, CATALOGUE[op]))

    return search


def test_the_smallest_grid_that_works_is_taken(search):
    found = search(
        "add",
        "for (var i = 4 * id.x; i < min(4 * id.x + 4, p.n); i++) { baz[i] = foo[i] + bar[i]; }",
    )
    assert (found.works, found.keys["grid"].text) == (True, "[ceil(n / 256)]")


def test_a_kernel_that_strides_over_any_grid_gets_a_thread_for_each_element(search):
    found = search(
        "add", "for (var i = id.x; i < p.n; i += 64 * groups.x) { baz[i] = foo[i] + bar[i]; }"
    )
    assert (found.works, found.keys["grid"].text) == (True, "[ceil(n / 64)]")


def test_operands_with_no_telling_names_are_tried_both_ways_round(search):
    found = search("sub", "if (id.x < p.n) { baz[id.x] = bar[id.x] - foo[id.x]; }")
    assert (found.works, found.keys["args"]["bar"].text) == (True, "a")


def test_tiles_are_found_whichever_way_round_they_lie(search):
    body = """
        for (var col = 2 * id.y; col < min(2 * id.y + 2, p.N) && id.x < p.M; col++) {
          var sum = 0.0;
          for (var i = 0u; i < p.K; i++) { sum += foo[id.x * p.K + i] * bar[i * p.N + col]; }
          baz[id.x * p.N + col] = sum;
        }"""
    found = search("matmul", body, "M: u32, K: u32, N: u32", "4, 8")
    assert (found.works, found.keys["grid"].text) == (True, "[ceil(m / 4), ceil(n / 16)]")


def test_a_kernel_of_vectors_gets_requires_only_if_it_needs_it(search):
    whole = "if (4 * id.x < p.n) { baz[id.x] = foo[id.x] + bar[id.x]; }"
    by_lane = """
        for (var i = 0u; i < 4 && 4 * id.x + i < p.n; i++) {
          baz[id.x][i] = foo[id.x][i] + bar[id.x][i];
        }"""
    careless, careful = (search("add", body, element="vec4f") for body in (whole, by_lane))

    assert (careless.works, careless.keys["requires"].text) == (True, "n % 4 == 0")
    assert (careful.works, "requires" in careful.keys) == (True, False)


def test_a_wrong_kernel_still_gets_the_launch_that_covers_its_output(search):
    body = "if (id.y == 0 && id.x < p.n) { baz[id.x] = foo[id.x] * bar[id.x]; }"
    found = search("add", body, block="16, 4")
    assert (found.works, found.keys["grid"].text) == (False, "[ceil(n / 16)]")


def test_a_dropped_tail_is_not_excused_and_gets_the_kernels_own_grid(search):
    body = """
        for (var i = 4 * id.x; i < 4 * id.x + 4 && 4 * id.x + 4 <= p.n; i++) {
          baz[i] = foo[i] + bar[i];
        }"""
    found = search("add", body)

    assert (found.works, found.keys["grid"].text) == (False, "[ceil(n / 256)]")
    assert "requires" not in found.keys


def test_an_op_of_many_sizes_gets_cases_with_every_axis_long():
    args = ["q", "k", "v", "out"]
    cases = _telling_cases(contract_of(op="gqa_attention", args=args, grid=[1]))
    assert all(max(case.sizes[size] for case in cases) > 1000 for size in cases[0].sizes)
