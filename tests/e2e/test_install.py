"""The package as a user gets it: outside this checkout, with none of its files at hand."""

import os
import subprocess
import sys

import pytest

from tests.repository import Repository


def pip(*args):
    # The dependencies are this environment's, so the test needs no network.
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", *map(str, args), *options], check=True)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_checks_another_repository(repo, tmp_path, way):
    clone = Repository.create(tmp_path / "clone")
    for path in ("bot", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        clone.copy(path)
    clone.commit()
    source = f"git+file://{clone.root}"
    if way == "wheel":
        pip("wheel", clone.root, "--wheel-dir", tmp_path)
        (source,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    pip("install", source, "--target", site)

    shipped = set(clone.git("ls-files", "bot").replace("bot/", "").split("\n"))
    assert all((site / path).is_file() for path in shipped)
    (metadata,) = site.glob("*.dist-info/METADATA")
    assert "Provides-Extra: plot" in metadata.read_text()

    repo.copy("tests/faults/contracts/mul_tail.yml", "contracts/a.yml")
    repo.copy("tests/faults/kernels", "kernels")
    run = {
        "cwd": repo.root,
        "env": os.environ | {"PYTHONPATH": str(site)},
        "capture_output": True,
        "text": True,
    }
    where = subprocess.run(
        [sys.executable, "-c", "import kernel_ledger as k; print(k.__file__)"], **run
    )
    assert where.stdout.startswith(str(site))
    command = [site / "bin/kernel-ledger", "check", "mul_tail_sound", "--html", "report.html"]
    done = subprocess.run(command, **run)
    assert (done.returncode, "PASS" in done.stdout) == (0, True)
    assert "<svg" in repo.read("report.html")
