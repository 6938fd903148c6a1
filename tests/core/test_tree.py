import pytest

from kernel_ledger.core.git import Git
from kernel_ledger.core.includes import closure
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree, GitTree
from tests.trees import MemoryTree


@pytest.fixture(params=["disk", "git"])
def tree(request, repo):
    repo.write("my kernels/é.wgsl", b"\xef\xbb\xbfone\r\ntwo\r\n")
    repo.write("lib/deep/a.h", "a")
    repo.write("lib/a.o", "built")
    repo.write(".gitignore", "*.o")
    repo.write("../secret", "outside")
    (repo.root / "headers").symlink_to("lib/deep")
    (repo.root / "escape").symlink_to("../secret")
    (repo.root / "loop").symlink_to("loop")
    repo.commit()
    return DiskTree(repo.root) if request.param == "disk" else GitTree(Git(repo.root), "HEAD")


def test_text_has_no_byte_order_mark_and_unix_line_ends(tree):
    assert tree.text("my kernels/é.wgsl") == "one\ntwo\n"


def test_a_link_is_followed_only_inside_the_repository(tree):
    assert tree.read("headers/a.h") == b"a"
    assert [tree.read(path) for path in ("escape", "../secret", "loop", "lib")] == [None] * 4


@pytest.mark.parametrize("pattern", ["lib", "lib/", "lib/**", "lib/**/a.*", "l?b/*/a.h"])
def test_a_glob_finds_what_git_would_keep(tree, pattern):
    assert tree.glob(pattern) == ["lib/deep/a.h"]


def test_a_file_past_the_limit_is_refused_by_name(tree):
    with pytest.raises(CheckError, match=r"é\.wgsl: is 13 bytes long, and the limit is 4"):
        tree.read("my kernels/é.wgsl", limit=4)


def test_includes_are_followed_through_cycles_and_include_folders():
    files = {
        "k/a.cu": '#include <math.h>\n#if X\n  # include "b.h"\n#endif',
        "k/b.h": '#include "../k/a.cu"\n#include <c.h>',
        "inc/c.h": "",
        "inc/unused.h": "",
    }
    assert closure(MemoryTree(files), ["k/a.cu"], ["inc"]) == ["k/a.cu", "k/b.h", "inc/c.h"]


def test_imports_are_followed_without_running_them():
    files = {
        "k/run.py": "import numpy, helper\ndef f():\n    from pkg.sub import thing\n1 / 0",
        "k/helper.py": "",
        "src/pkg/__init__.py": "",
        "src/pkg/sub.py": "from . import sibling",
        "src/pkg/sibling.py": "not python at all",
        "src/pkg/unused.py": "",
    }
    assert {*closure(MemoryTree(files), ["k/run.py"], ["src"])} == {*files} - {"src/pkg/unused.py"}
