"""Pieces of a buffer. wgpu copies only whole words, and only from one buffer to another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kernel_ledger.backends.base import Bytes, round_up
from kernel_ledger.backends.wgpu.queue import Buffer, Queue, launching

_WORD = 4
_SOURCE_BYTES = 2**22


def repeat(queue: Queue, buffer: Buffer, start: int, size: int, block: Bytes) -> None:
    head = min(-start % _WORD, size)
    words = (size - head) // _WORD * _WORD
    for at, count in (0, head), (head + words, size - head - words):
        if count:
            _patch(queue, buffer, start + at, block.take(range(at, at + count), mode="wrap"))
    if words:
        times = round_up(-(-min(words, _SOURCE_BYTES) // block.size), _WORD)
        source = Buffer(queue, times * block.size)
        source.write(np.tile(np.roll(block, -head), times))
        for at in range(0, words, source.size):
            _copy(queue, source, 0, buffer, start + head + at, min(source.size, words - at))
        queue.submit()


def read(queue: Queue, buffer: Buffer, starts: Sequence[int], size: int) -> Bytes:
    pitch = round_up(size, _WORD) + _WORD
    gathered = Buffer(queue, len(starts) * pitch)
    for row, start in enumerate(starts):
        first = start - start % _WORD
        _copy(queue, buffer, first, gathered, row * pitch, round_up(start + size, _WORD) - first)
    rows = queue.read([gathered.handle])[0].reshape(-1, pitch)
    return np.stack([row[at % _WORD :][:size] for row, at in zip(rows, starts, strict=True)])


def _patch(queue: Queue, buffer: Buffer, start: int, data: Bytes) -> None:
    """Change a part of one word."""
    first, source = start - start % _WORD, Buffer(queue, _WORD)
    (word,) = read(queue, buffer, [first], _WORD)
    word[start - first :][: data.size] = data
    source.write(word)
    _copy(queue, source, 0, buffer, first, _WORD)


def _copy(queue: Queue, source: Buffer, start: int, target: Buffer, to: int, size: int) -> None:
    with launching():
        queue.encoder.copy_buffer_to_buffer(source.handle, start, target.handle, to, size)
