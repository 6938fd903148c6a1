"""The text that is compiled, and the file and line that each of its lines came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import SequenceMatcher

from kernel_ledger.backends.base import KernelError, Remark
from kernel_ledger.backends.wgpu.syntax import ReadError
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import Tree

Place = tuple[str, int]


@dataclass(frozen=True)
class ShaderText:
    text: str
    places: Sequence[Place]
    generated_from: str | None = None  # if set, `places` are those of this text's lines
    taken: frozenset[Place] = frozenset()  # where each branch that was taken starts; real paths
    warnings: tuple[Remark, ...] = ()

    def place(self, line: int | None) -> tuple[str, int | None]:
        if line is None:
            return self.places[0][0], None
        index = line - 1
        if self.generated_from is not None:
            index = _counterpart(self.generated_from, self.text, index)
        return self.places[min(index, len(self.places) - 1)]

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report text that can't be read as the kernel's fault, at its original place."""
        try:
            yield
        except ReadError as error:
            raise KernelError(str(error), *self.place(error.line)) from None


def join(tree: Tree, paths: Sequence[str]) -> ShaderText:
    lines: list[str] = []
    places: list[Place] = []
    for path in paths:
        text = tree.text(path)
        if text is None:
            raise CheckError(f"there is no source file {path!r}; paths start at the root")
        own = text.split("\n")
        lines += own
        places += [(path, number) for number in range(1, len(own) + 1)]
    return ShaderText("\n".join(lines), places)


def _counterpart(before: str, after: str, index: int) -> int:
    """The line of a template that a generated line most likely came from."""
    edits = SequenceMatcher(None, before.split("\n"), after.split("\n")).get_opcodes()
    for _, old_start, old_end, new_start, new_end in edits:
        if new_start <= index < new_end:
            return max(old_start, min(old_start + index - new_start, old_end - 1))
    return index
