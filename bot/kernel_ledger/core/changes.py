"""Which files one tree adds to another or edits, found without reading them all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import GitTree, Tree


def changed_files(base: Tree, head: Tree) -> list[str]:
    """It may name a file that only differs in its mode or its line ends."""
    if not isinstance(base, GitTree):
        return [path for path in head.versioned if head.read(path) != base.read(path)]
    differing = base.differences(head.commit if isinstance(head, GitTree) else None)
    same = set(base.versioned).difference(differing)
    return [path for path in head.versioned if path not in same]


@contextmanager
def asking_ahead(base: GitTree, head: Tree) -> Iterator[None]:
    """Git lists and compares the trees while the body runs. They keep its answers."""

    def ask() -> None:
        with suppress(CheckError):  # Whoever needs the answer asks again, and reports it.
            changed_files(base, head)

    thread = Thread(target=ask)
    thread.start()
    try:
        yield
    finally:
        thread.join()
