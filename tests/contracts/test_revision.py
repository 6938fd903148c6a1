import hashlib

import pytest

from kernel_ledger.contracts import revision
from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.fingerprint import Deferred
from kernel_ledger.ledger.plan import plan, plan_checkout
from kernel_ledger.ledger.verdict import Measurement, judge
from tests.repository import Repository
from tests.trees import MemoryTree

FILES = {
    "contracts/k.yml": """\
version: 1
kernels:
  k:
    op: {like: softmax, reference: refs.py:softmax}
    source: k.wgsl
    args: [x, out, [u32(rows), u32(cols)]]
    grid: [ceil(rows / 16)]
    inputs: {x: {range: [-4, 4]}}
    depends: [tables/*.bin]
    claims: {max_absolute: 1e-5, parity: {with: other, max_distance: 4}}
  other: {op: softmax, source: other.wgsl, args: [x, out], grid: [1], claims: {max_ulp: 9}}
  apart: {op: softmax, source: apart.wgsl, args: [x, out], grid: [1], claims: {max_ulp: 8}}
""",
    "k.wgsl": '#include "common.wgsl"\nfn main() {}\n',
    "common.wgsl": "const A = 1;\n",
    "other.wgsl": "other\n",
    "apart.wgsl": "apart\n",
    "refs.py": "import helper\n",
    "helper.py": "A = 1\n",
    "tables/a.bin": "1",
}


def revision_of(files):
    found = read_contracts(MemoryTree(FILES | files))
    assert not found.problems
    return found.revisions["k"]


def is_planned(files, base=()):
    return "k" in plan(MemoryTree(FILES | files), MemoryTree(FILES | dict(base))).kernels


def edited(old, new):
    assert old in FILES["contracts/k.yml"]
    return {"contracts/k.yml": FILES["contracts/k.yml"].replace(old, new)}


@pytest.mark.parametrize(
    "files",
    [
        *(
            {path: FILES[path] + "\n"}
            for path in FILES
            if path not in ("contracts/k.yml", "apart.wgsl")
        ),
        {"tables/b.bin": "2"},
        edited("1e-5", "1e-6"),
        edited("rows / 16", "rows / 8"),
        edited("[-4, 4]", "[-4, 5]"),
        edited("refs.py:softmax", "refs.py:another"),
        edited("max_ulp: 9", "max_ulp: 7"),
    ],
)
def test_all_that_a_result_rests_on_is_in_its_revision(files):
    assert revision_of(files) != revision_of({})
    assert is_planned(files)


@pytest.mark.parametrize(
    "files",
    [
        {path: text.replace("\n", "\r\n").encode() for path, text in FILES.items()},
        {path: b"\xef\xbb\xbf" + text.encode() for path, text in FILES.items()},
        edited("kernels:", "# Précision, à vérifier\n\nkernels:  # ici"),
        {"contracts/k.yml": ("# Précision\n" + FILES["contracts/k.yml"]).encode("cp1252")},
        *(edited("1e-5", number) for number in ("0.00001", "1.0E-05", "+10e-6", '"1e-5"')),
        edited("ceil(rows / 16)", "ceil( rows/0x10 )"),
        edited("[-4, 4]", "[[−4.0, 0], [0, 4e0]]"),
        edited(
            "source: k.wgsl",
            "source: [./k.wgsl]\n    backend: wgpu\n    entry: main\n    dtype: f32",
        ),
        edited(
            "kernels:", "defaults: {block: [256], relative_floor: 0.1, let: {idle: rows}}\nkernels:"
        ),
        edited("other.wgsl", "my kernels/é.wgsl") | {"my kernels/é.wgsl": FILES["other.wgsl"]},
        edited("max_ulp: 8", "max_ulp: 7"),
        {"apart.wgsl": "changed"},
    ],
)
def test_how_a_file_was_saved_or_spelt_is_not(files):
    assert revision_of(files) == revision_of({})
    assert not is_planned(files)


def test_a_define_that_turns_from_an_integer_to_a_float_is_a_change():
    whole, real = (
        edited("source: k.wgsl", f"source: k.wgsl\n    defines: {{A: {value}}}")
        for value in (2, 2.0)
    )
    assert is_planned(real, whole)


def test_a_change_to_no_kernel_is_judged_with_no_op_hashed(monkeypatch):
    monkeypatch.setattr(Deferred, "text", property(lambda self: pytest.fail("it was hashed")))
    planned = plan(MemoryTree(FILES | {"README.md": "new"}), MemoryTree(FILES))
    assert judge(planned, Measurement(), planned.kernels).verdict == "pass"


def test_a_new_protocol_changes_every_revision(monkeypatch):
    before = revision_of({})
    monkeypatch.setattr(revision, "PROTOCOL", revision.PROTOCOL + 1)
    assert revision_of({}) != before


def test_a_binary_hashes_as_its_lfs_pointer_does():
    binary = b"\0\r\n"
    name = hashlib.sha256(binary).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize 3\n"
    assert revision_of({"tables/a.bin": binary}) == revision_of({"tables/a.bin": pointer})
    assert revision_of({"tables/a.bin": binary}) != revision_of({"tables/a.bin": b"\0\n"})


def test_a_submodules_headers_count_by_its_commit(repo):
    for path, text in (FILES | {"k.wgsl": '#include "lib/a.h"', ".gitmodules": ""}).items():
        repo.write(path, text)
    library = Repository.create(repo.root / "lib")
    library.write("a.h", "1")
    library.commit()
    repo.commit()
    assert plan_checkout(repo.root, "main")[1].kernels == ()

    library.write("a.h", "2")
    library.commit()
    assert plan_checkout(repo.root, "main")[1].kernels == ("k",)
