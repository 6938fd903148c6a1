import pytest

from kernel_ledger.core.imports import closure, imported_files, roots_of
from kernel_ledger.core.tree import DiskTree
from tests.repository import Repository
from tests.trees import MemoryTree


def test_imports_are_followed_from_any_statement_and_through_packages(tmp_path):
    repository = Repository(tmp_path)
    repository.write("lib/pack/__init__.py", "from . import sibling")
    repository.write(
        "lib/pack/kernel.py",
        """
        try:
            import absent
        except ImportError:
            from pack import spare
        class Launcher:
            def run(self, mode):
                match mode:
                    case 1:
                        from .deep import late
        """,
    )
    for name in ("sibling", "spare", "deep/late", "unused"):
        repository.write(f"lib/pack/{name}.py", "import pack.kernel")
    found = closure(DiskTree(tmp_path), ["lib/pack/kernel.py"], ["lib"]).files
    names = ("kernel", "__init__", "sibling", "spare", "deep/late")
    assert sorted(found) == sorted(f"lib/pack/{name}.py" for name in names)


def test_one_text_in_two_folders_imports_each_folders_own_files(tmp_path):
    repository = Repository(tmp_path)
    for folder in "ab":
        repository.write(f"{folder}/kernel.py", "from . import helper")
        repository.write(f"{folder}/helper.py", "")
        found = closure(DiskTree(tmp_path), [f"{folder}/kernel.py"]).files
        assert found == [f"{folder}/kernel.py", f"{folder}/helper.py"]


OTHERS = {
    "src/lib/__init__.py": "",
    "src/lib/util.py": "not python at all",
    "src/lib/near.py": "",
    "src/lib/star/__init__.py": "__all__ = ['bright']",
    "src/lib/star/bright.py": "",
    "common/near.py": "",
    "common/far.py": "",
    "common/json.py": "",
    "common/table.npy": "",
    "old/lib/util.py": "",
    "env/site-packages/far.py": "",
}


@pytest.mark.parametrize(
    ("text", "reached"),
    [
        ("from lib.util import f\n1 / 0", "src/lib/util"),
        ("from lib.star import *", "src/lib/star/__init__ src/lib/star/bright"),
        ("import importlib\nx = [importlib.import_module('lib.util')]", "src/lib/util"),
        ("from importlib import import_module as m\nm('.util', __package__)", "src/lib/util"),
        ("import_module('..util', package='lib.star')", "src/lib/util"),
        ("__import__('near')", "src/lib/near"),
        ("import far, json, numpy", "common/far"),
        ("import near, sys\nprint(sys.argv, 'sys.path', 'common/table.npy')", "src/lib/near"),
        ("import near, json, sys\nsys.path.insert(0, HERE)", "src/lib/near common/near"),
        ("import near, sys as s\ns.path[:0] = [HERE]", "src/lib/near common/near"),
        ("import near\nfrom sys import path", "src/lib/near common/near"),
        ("import lib.util, site\nsite.addsitedir(HERE)", "src/lib/util old/lib/util"),
    ],
)
def test_an_import_counts_every_file_that_it_may_lead_to(text, reached):
    found = closure(MemoryTree(OTHERS | {"src/lib/k.py": text}), ["src/lib/k.py"]).files
    assert set(found) == {f"{n}.py" for n in ("src/lib/k", "src/lib/__init__", *reached.split())}


def test_a_helper_that_alters_the_path_unplaces_the_imports_of_every_file():
    files = {"k.py": "import setup, util", "setup.py": "import sys\nsys.path.reverse()"}
    files |= {"util.py": "", "other/util.py": ""}
    assert set(closure(MemoryTree(files), ["k.py"]).files) == set(files)


def test_one_import_can_be_asked_about():
    tree = MemoryTree(OTHERS)
    inside = roots_of(tree, "src/lib/near.py", [])
    package = ["src/lib/__init__.py", "src/lib/util.py"]
    assert imported_files(tree, "lib.util.f", 0, "src/lib/near.py", inside) == package
    assert imported_files(tree, "util", 2, "src/lib/star/bright.py", []) == package
    assert imported_files(tree, "near", 0, "k.py", ["."]) == ["common/near.py", "src/lib/near.py"]
    assert imported_files(tree, "near", 0, "k.py", ["."], in_packages=False) == ["common/near.py"]
