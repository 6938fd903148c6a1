"""Where compiled kernels are kept between runs, and shared between workers."""

from __future__ import annotations

import fcntl
import hashlib
import os
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

from kernel_ledger.core.problems import CheckError

Files = Mapping[str, bytes]


def cache_folder() -> Path:
    if chosen := os.environ.get("KERNEL_LEDGER_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kernel-ledger")


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def cached(key: str, make: Callable[[], Files], current: Callable[[Files], bool]) -> Files:
    """The files kept under `folder/name`. Of all who miss at once, one makes them."""
    archive = cache_folder() / f"{key}.zip"
    if (files := _read(archive)) and current(files):
        return files
    try:
        archive.parent.mkdir(parents=True, exist_ok=True)
        with archive.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ((files := _read(archive)) and current(files)):
                files = make()
                _write(archive, files)
            return files
    except OSError as error:
        remedy = "set KERNEL_LEDGER_CACHE and TMPDIR to folders that can be written"
        raise CheckError(f"can't compile: {error}; {remedy}", fault="runner") from None


def _read(archive: Path) -> Files | None:
    """A damaged archive fails its checksums, and counts as absent."""
    try:
        with zipfile.ZipFile(archive) as opened:
            return {name: opened.read(name) for name in opened.namelist()}
    except (OSError, EOFError, zipfile.BadZipFile):
        return None


def _write(archive: Path, files: Files) -> None:
    draft = archive.with_suffix(".draft")
    with zipfile.ZipFile(draft, "w") as opened:
        for name, data in files.items():
            opened.writestr(name, data)
    draft.replace(archive)
