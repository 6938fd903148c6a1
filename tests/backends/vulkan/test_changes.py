"""What a change to a Vulkan kernel selects, and which edits to its keys need approval."""

import subprocess
import sys

import pytest

from kernel_ledger.backends.vulkan import VULKAN
from kernel_ledger.ledger.loosenings import loosenings
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ledger.records import Results
from tests.backends.vulkan.bench import OUT, X, compiled, shader
from tests.trees import problem_of, tree_of

FILES = {
    "src/k.comp": '#include "near.glsl"\n#if 0\n#include <far.glsl>\n#endif\n',
    "src/near.glsl": '#include "../flagged.glsl"\n#include "deep.h"\n',
    "lib/far.glsl": "",
    "flagged.glsl": "",
    "sdk/deep.h": "",
    "lib/unused.glsl": "",
}
KEYS = {"source": "src/k.comp", "include": ["lib"], "flags": ["-O", "-Isdk"], "subgroup_size": 32}


@pytest.mark.parametrize("path", FILES)
def test_an_edit_selects_the_kernel_if_any_branch_includes_the_file(path):
    head = tree_of(FILES | {path: FILES[path] + "float more;\n"}, k=KEYS)
    assert list(plan(head, tree_of(FILES, k=KEYS)).kernels) == ([] if "unused" in path else ["k"])


@pytest.mark.parametrize(
    ("key", "value", "loosens"),
    [
        ("flags", ["-Isdk"], True),
        ("include", ["lib", "src"], True),
        ("subgroup_size", 64, True),
        ("subgroup_size", None, True),
        ("defines", {"LANES": 32}, True),
        ("block", [32], False),
    ],
)
def test_a_key_that_chooses_the_code_needs_approval(key, value, loosens):
    planned = plan(tree_of(FILES, k=KEYS | {key: value}), tree_of(FILES, k=KEYS))
    found = loosenings(planned, Results(version=1, verdict="pass", protocol=0))
    assert list(planned.kernels) == ["k"]
    assert [f"`{key}` changed" in one.finding.reason for one in found] == [True] * loosens


def test_a_subgroup_size_is_a_power_of_two():
    assert "subgroup_size" in problem_of(FILES, **KEYS | {"subgroup_size": 48})


def test_planning_imports_neither_vulkan_nor_the_compiler():
    program = "import sys, kernel_ledger.ledger.plan; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    own = {name.partition("backends.")[2] for name in modules if "vulkan" in name}
    assert own == {"vulkan", "vulkan.flags"}


def test_a_fragment_shader_wants_no_contract():
    assert VULKAN.holds_kernels("sum.glsl", "float sum(float a, float b); // gl_FragCoord")
    assert not VULKAN.holds_kernels("paint.glsl", "layout(location = 0) out vec4 colour;")


def test_a_pull_request_that_breaks_a_header_or_a_binary_is_refused(repo):
    contract = """
        version: 1
        defaults: {op: neg, args: [x, out], grid: [1], requires: n == 4, cases: [{n: 4}],
                   claims: {max_absolute: 1e-6}}
        kernels: {source: {source: k.comp}, binary: {source: k.spv}, other: {source: other.spv}}
    """
    header = "#ifdef FAST\n#define SIGN -1\n#else\n#define SIGN -1\n#endif\n"
    repo.write("contracts/k.yml", contract)
    repo.write("k.comp", shader("result.y[i] = SIGN * x[i];", X + OUT + '#include "sign.glsl"\n'))
    repo.write("sign.glsl", header)
    for path in ("k.spv", "other.spv"):
        repo.write(path, compiled(shader("result.y[i] = -x[i];")))
    repo.commit()
    repo.write("sign.glsl", header.replace("-1", "1"))
    for path in ("k.spv", "new.spv"):
        repo.write(path, compiled(shader("result.y[i] = x[i];")))

    outcome = repo.check("--base", "main")
    assert {record["kernel"] for record in outcome.results["records"]} == {"source", "binary"}
    assert "max_absolute" in outcome.failed("source") & outcome.failed("binary")
    places = [(one["file"], one["line"]) for one in outcome.results["not_tried"] if one["file"]]
    assert places == [("new.spv", None), ("sign.glsl", 1)]
