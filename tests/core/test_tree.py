import pytest

from kernel_ledger.core.git import Git
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree, GitTree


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


def both(repo):
    repo.commit()
    return DiskTree(repo.root), GitTree(Git(repo.root), "HEAD")


def test_two_dots_after_a_linked_folder_lead_to_its_real_parent(tree):
    assert tree.real("headers/../deep/./a.h") == "lib/deep/a.h"
    assert tree.read("headers/../deep/a.h") == b"a"
    assert tree.read("headers/../.gitignore") is None


def test_linked_folders_list_alike_on_disk_and_in_git_and_loops_end(repo):
    for path in ("gpu/k.yml", "more/m.yml", "more/deep/d.yml"):
        repo.write(path, "")
    links = {"contracts": "gpu", "gpu/more": "../more", "more/back": "../gpu", "gpu/root": ".."}
    links |= {"more/deep/up": "..", "gpu/again.yml": "k.yml", "gpu/gone": "nowhere"}
    for path, target in links.items():
        (repo.root / path).symlink_to(target)
    names = ["again.yml", "gone", "k.yml", "more/deep/d.yml", "more/m.yml"]
    for tree in both(repo):
        assert tree.files("contracts") == [f"contracts/{name}" for name in names]
        assert tree.glob("con*/*/m.yml") == ["contracts/more/m.yml"]
        assert tree.glob("gpu/root/more/m.yml") == ["gpu/root/more/m.yml"]


def test_links_that_multiply_without_a_loop_are_refused(repo):
    for level in range(16):
        repo.write(f"{level}/file", "")
        for name in "ab":
            (repo.root / f"{level}/{name}").symlink_to(f"../{level + 1}")
    for tree in both(repo):
        with pytest.raises(CheckError, match="more than 10,000 linked folders"):
            tree.files("0")


def test_a_glob_on_disk_has_new_files_and_no_deleted_ones(repo):
    repo.write("t/old.bin", "")
    repo.commit()
    (repo.root / "t/old.bin").rename(repo.root / "t/new.bin")
    assert DiskTree(repo.root).glob("t/*.bin") == ["t/new.bin"]
