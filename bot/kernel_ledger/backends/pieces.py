"""Filling and reading pieces of a buffer that is too large to pass through the host."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from kernel_ledger.backends.base import Buffer, Bytes

_LONG_COPY = 2**28  # PyCUDA counts a copy's bytes in 32 bits


@runtime_checkable
class Piecewise(Protocol):
    """What a `Program` may offer besides. Without it, whole buffers are made on the host."""

    @property
    def most_bytes(self) -> float:
        """In one tensor, however much memory is free."""

    def repeat(self, buffer: Buffer, start: int, size: int, block: Bytes) -> None:
        """Fill `size` bytes with a block, over and over. The block is no longer than that."""

    def pieces(self, buffer: Buffer, starts: Sequence[int], size: int) -> Bytes:
        """Wait for all that is queued, and give a row of `size` bytes for each start."""


def doublings(start: int, size: int, block: int) -> Iterator[tuple[int, int]]:
    """The copies from `start` that spread a block over `size` bytes: where to, and how many."""
    done = length = block
    while done < size:
        yield start + done, min(length, size - done)
        done += length
        length = done if length < _LONG_COPY else length
