import ctypes
import importlib.util
import os
import py_compile
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import kernel_ledger
from kernel_ledger.core.opened import noting
from tests.repository import ROOT, Repository


@pytest.fixture
def root(tmp_path, monkeypatch):
    repository = Repository(tmp_path / "repo")
    for path in ("a", "b", "data/c d", "data/e", ".venv/site-packages/f", "../repo2/g"):
        repository.write(path, "")
    monkeypatch.chdir(repository.root)
    return repository.root


def load(file):
    spec = importlib.util.spec_from_file_location(file.name.partition(".")[0], file)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))


def test_only_files_under_the_root_that_are_read_are_noted(root):
    with noting(root) as paths:
        Path("a").read_text()
        os.close(os.open(b"data/../data/c d", os.O_RDWR))
        Path("b").write_text("")
        Path("data/e").open("w+").close()
        Path(".venv/site-packages/f").read_text()
        Path("../repo2/g").read_text()
        os.fdopen(os.dup(0)).close()
        os.close(os.open("data", os.O_RDONLY))
        with suppress(FileNotFoundError):
            Path("missing").read_text()
    Path("b").read_text()
    assert paths == {"a", "data/c d"}


def test_an_inner_block_and_another_thread_reach_the_outer_block(root):
    with noting(root) as outer, ThreadPoolExecutor() as threads:
        Path("a").read_text()
        with noting(root / "data") as inner:
            threads.submit(Path("data/e").read_text).result()
        Path("data/c d").read_text()
    assert (outer, inner) == ({"a", "data/e", "data/c d"}, {"e"})


def test_a_link_counts_with_its_target_and_the_root_may_be_one(root):
    (root / "link").symlink_to("data/e")
    (alias := root.with_name("alias")).symlink_to(root)
    with noting(alias) as paths:
        (alias / "link").read_text()
        (root / "a").read_text()
    assert paths == {"link", "data/e", "a"}


def test_cached_bytecode_stands_for_its_source(root):
    (root / "helper.py").write_text("")
    py_compile.compile(root / "helper.py", doraise=True)
    with noting(root) as paths:
        load(root / "helper.py")
    assert paths == {"helper.py"}


def test_libraries_and_extensions_are_noted(root):
    name = "extension.so"
    for path in (name, "library.so"):
        (root / path).write_text("It is noted before it is found to be no library.")
    with noting(root) as paths:
        with pytest.raises(OSError):
            ctypes.CDLL("./library.so")
        with pytest.raises(ImportError):
            load(root / name)
    assert paths == {name, "library.so"}


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (lambda: subprocess.run(["true", Path("c d"), "a"], cwd="data"), {"data/c d"}),
        (lambda: subprocess.run(["true", "--table=a", "x" * 5000]), {"a"}),
        (lambda: subprocess.run("cat 'a' <b", shell=True), {"a", "b"}),
        (lambda: os.system("cat data/e"), {"data/e"}),
    ],
)
def test_files_that_a_command_names_are_noted(root, start, named):
    with noting(root) as paths:
        start()
    assert paths == named


def test_this_package_is_left_out_of_a_checkout_that_holds_it():
    with noting(ROOT) as paths:
        Path(kernel_ledger.__file__).read_text()
        (ROOT / "README.md").read_text()
    assert paths == {"README.md"}
