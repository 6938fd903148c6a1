"""Writing a draft and the ready workflows: all of them or none, and over no file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

from kernel_ledger.core.git import Git
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.ledger.plan import uses_the_action

WORKFLOWS = ".github/workflows"


def missing_workflows(root: Path) -> dict[str, str]:
    """GitHub reads only those at the top, so a project inside a larger repository gets none."""
    tree = DiskTree(root)
    if Git.around(root).root.resolve() != tree.root:
        return {}
    if any(uses_the_action(tree, workflow) for workflow in tree.files(WORKFLOWS)):
        return {}
    ready = files("kernel_ledger").joinpath("github/workflows").iterdir()
    texts = {f"{WORKFLOWS}/{one.name}": one.read_text("utf-8") for one in ready}
    return {path: texts[path] for path in sorted(texts) if not os.path.lexists(root / path)}


def save(root: Path, texts: Mapping[str, str]) -> None:
    with ExitStack() as undo:
        for path, text in texts.items():
            file = root / path
            try:
                for folder in (one for one in reversed(file.parents) if not one.is_dir()):
                    folder.mkdir()
                    undo.callback(folder.rmdir)
                with file.open("x", encoding="utf-8") as opened:
                    undo.callback(file.unlink)
                    opened.write(text)
            except OSError as error:
                message = f"can't be written: {error.strerror}; nothing was changed"
                raise CheckError(message, file=path, fault="runner") from None
        undo.pop_all()
