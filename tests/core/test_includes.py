from kernel_ledger.core.includes import closure
from kernel_ledger.core.tree import DiskTree
from tests.repository import Repository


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
    found = closure(DiskTree(tmp_path), ["lib/pack/kernel.py"], ["lib"])
    names = ("kernel", "__init__", "sibling", "spare", "deep/late")
    assert sorted(found) == sorted(f"lib/pack/{name}.py" for name in names)


def test_one_text_in_two_folders_imports_each_folders_own_files(tmp_path):
    repository = Repository(tmp_path)
    for folder in "ab":
        repository.write(f"{folder}/kernel.py", "from . import helper")
        repository.write(f"{folder}/helper.py", "")
        found = closure(DiskTree(tmp_path), [f"{folder}/kernel.py"])
        assert found == [f"{folder}/kernel.py", f"{folder}/helper.py"]
