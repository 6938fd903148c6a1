"""Which files, and which of their names, are in a revision."""

import shutil

import pytest

from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core import problems
from kernel_ledger.core.git import Git
from kernel_ledger.core.tree import DiskTree, GitTree
from kernel_ledger.ledger.plan import plan_checkout
from kernel_ledger.ledger.verdict import Measurement, judge
from tests.repository import Repository
from tests.trees import contract_file, tree_of

EITHER = '#if A\n#include "a.h"\n#else\n#include "b.h"\n#endif'
CUDA = {"source": "k/k.cu", "block": [32]}


def revision(files, **keys):
    read = read_contracts(tree_of(files, k=CUDA | keys))
    assert not read.problems
    return read.revisions["k"]


@pytest.mark.parametrize(
    ("files", "keys", "old", "new"),
    [
        ({"k/k.cu": EITHER, "k/a.h": ""}, {}, "k/a.h", "k/b.h"),
        ({"k/k.cu": ""}, {}, "k/k.cu", "k/k.ptx"),
        ({"k/k.cu": "", "t/a.bin": ""}, {"depends": "t/*"}, "t/a.bin", "t/b.bin"),
        ({"k.py": "import a, b", "a.py": ""}, {"source": "k.py"}, "a.py", "b.py"),
        ({"k.py": "import a", "x/a.py": ""}, {"source": "k.py"}, "x/a.py", "y/a.py"),
        ({"x/k.py": "open(__file__)"}, {"source": "x/k.py"}, "x/k.py", "y/k.py"),
    ],
)
def test_a_name_counts_where_it_matters(files, keys, old, new):
    moved = {new if path == old else path: text for path, text in files.items()}
    source = (CUDA | keys)["source"].replace(old, new)
    assert revision(files, **keys) != revision(moved, **keys | {"source": source})


@pytest.mark.parametrize(
    "files", [{"k.cu": EITHER, "a.h": "1"}, {"k.py": "import a, numpy", "a.py": "1"}]
)
def test_a_source_may_move_with_what_it_brings_in(files):
    source = next(iter(files))
    moved = {f"far/away/{path}": text for path, text in files.items()}
    assert revision(files, source=source) == revision(moved, source=f"far/away/{source}")


def test_the_order_of_include_folders_counts_where_one_header_hides_another():
    files = {"k/k.cu": "#include <a.h>", "x/a.h": "1", "y/a.h": "2"}
    assert revision(files, include=["x", "y"]) != revision(files, include=["y", "x"])


def test_a_header_that_defines_name_counts():
    files, keys = {"k/k.cu": "#include NAME", "k/a.h": "1"}, {"defines": {"NAME": '"a.h"'}}
    assert revision(files, **keys) != revision(files | {"k/a.h": "2"}, **keys)


@pytest.mark.parametrize("keys", [{}, {"preprocess": "gen.py:f"}])
def test_a_script_may_obey_an_include_in_a_comment_and_a_compiler_does_not(keys):
    files, keys = {"k.wgsl": '// #include "a.wgsl"', "gen.py": ""}, keys | {"source": "k.wgsl"}
    one, other = (revision(files | {"a.wgsl": text}, **keys) for text in "12")
    assert (one != other) == ("preprocess" in keys)


def test_missing_sources_cost_a_bounded_number_of_searches(monkeypatch):
    searched = []
    search = problems.get_close_matches
    monkeypatch.setattr(
        problems, "get_close_matches", lambda w, all, n: searched.extend(all) or search(w, all, n)
    )
    files = {f"lib/k{i}.wgsl": "" for i in range(100)}
    read = read_contracts(
        tree_of(files, **{f"k{i}": {"source": f"lib/j{i}.wgsl"} for i in range(99)})
    )
    assert len(read.problems) == 99
    assert "did you mean 'lib/k0.wgsl'" in read.problems[0].message
    assert len(searched) <= 16 * len(files)


def selected(repo):
    return plan_checkout(repo.root, "main")[1].kernels


@pytest.fixture
def library(repo):
    """A submodule at vendor/lib, which the link `lib` leads to as well."""
    library = Repository.create(repo.root / "vendor/lib")
    for path in ("k.cu", "other.cu", "k.py", "data/t.bin"):
        library.write(path, "1")
    (library.root / "out.cu").symlink_to("../../own.cu")
    library.commit()
    (repo.root / "lib").symlink_to("vendor/lib")
    for path in (".gitmodules", "inc/config.h", "inc/notes.md", "py/helper.py", "own.cu"):
        repo.write(path, "")
    repo.write("own.py", "import sys\nsys.path.append('vendor/lib')\nimport k")
    kernels = {
        "inside": CUDA | {"source": "lib/k.cu", "flags": "-Iinc"},
        "linked_out": CUDA | {"source": "vendor/lib/out.cu"},
        "python": {"source": "vendor/lib/k.py", "pythonpath": "py"},
        "on_the_path": {"source": "own.py"},
        "data": CUDA | {"source": "own.cu", "depends": ["lib/data/*.bin", "ven*/*/data"]},
        "apart": CUDA | {"source": "own.cu", "include": "inc", "depends": "i*/*.md"},
    }
    repo.write("contracts/k.yml", contract_file(**kernels))
    repo.commit()
    return library


def test_a_submodule_hashes_alike_checked_out_or_not_and_from_git(repo, library):
    from_git = read_contracts(GitTree(Git(repo.root), "HEAD"))
    assert (len(from_git.revisions), from_git.problems) == (6, ())
    assert read_contracts(DiskTree(repo.root)).revisions == from_git.revisions
    shutil.rmtree(library.root)
    library.root.mkdir()
    assert read_contracts(DiskTree(repo.root)).revisions == from_git.revisions


@pytest.mark.parametrize(
    ("path", "kernels"),
    [
        ("inc/config.h", ("inside",)),
        ("inc/notes.md", ("apart",)),
        ("py/helper.py", ("python",)),
        ("vendor/lib/k.cu", ("data", "inside", "linked_out", "on_the_path", "python")),
        ("vendor/lib/untracked.o", ()),
    ],
)
def test_an_edit_that_a_submodules_source_may_see_selects_it(repo, library, path, kernels):
    repo.write(path, "2")
    assert selected(repo) == kernels


def test_another_source_in_the_same_submodule_is_another_revision(repo, library):
    repo.edit("contracts/k.yml", "lib/k.cu", "lib/other.cu")
    assert selected(repo) == ("inside",)


def test_a_contract_in_a_submodule_is_read_but_cannot_be_compared_with_a_base(repo, library):
    library.write("contracts/more.yml", contract_file(more={"source": "lib/k.cu", "block": 1}))
    (repo.root / "contracts/more").symlink_to("../vendor/lib/contracts")
    assert "more" in read_contracts(DiskTree(repo.root)).kernels
    (problem,) = judge(plan_checkout(repo.root, "main")[1], Measurement(), []).results.errors
    assert "is in the submodule vendor/lib" in problem.message


def test_a_revisions_paths_are_given_as_named_and_with_links_followed(repo, library):
    (repo.root / "headers").symlink_to("inc")
    repo.write("own.cu", '#include "headers/config.h"')
    op = {"like": "softmax", "reference": "py/helper.py:f"}
    keys = CUDA | {"source": "own.cu", "op": op, "depends": "lib/data"}
    repo.write("contracts/k.yml", contract_file(k=keys))
    read = read_contracts(DiskTree(repo.root))
    sources = ["own.cu", "headers/config.h"]
    assert read.hasher.sources(read.kernels["k"]) == sources
    others = {"inc/config.h", "py/helper.py", "vendor/lib"}
    assert read.hasher.paths(read.kernels["k"]) == {*sources, *others}


def test_contracts_behind_links_are_read_once_at_the_base_too(repo):
    repo.write("k.wgsl", "")
    repo.write("gpu/all/k.yml", contract_file(k={}))
    (repo.root / "contracts").symlink_to("gpu")
    (repo.root / "gpu/alias").symlink_to("all")
    repo.commit()
    plan = plan_checkout(repo.root, "main")[1]
    assert (list(plan.base.contracts), plan.head.problems, plan.kernels) == (["k"], (), ())
