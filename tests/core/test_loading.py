import os
import subprocess
import sys

from tests.repository import Repository

LOAD = """
import sys
from pathlib import Path
from kernel_ledger.core.loading import load_module
sys.path.append(sys.argv[1])
for path in ("kernel.py", "pack/inner.py"):
    assert load_module(Path.cwd(), path).VALUE == 3
"""


def test_libraries_keep_their_bytecode_and_the_repository_gets_none(tmp_path):
    repository = Repository(tmp_path)
    libraries = tmp_path / ".venv/site-packages"
    repository.write(libraries / "library.py", "VALUE = 3")
    repository.write("kernel.py", "from pack.inner import VALUE")
    repository.write("pack/__init__.py", "")
    repository.write("pack/inner.py", "from library import VALUE")
    usual = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
    subprocess.run([sys.executable, "-c", LOAD, libraries], cwd=tmp_path, env=usual, check=True)
    assert list(tmp_path.rglob("__pycache__")) == [libraries / "__pycache__"]
