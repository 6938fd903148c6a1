"""The buffer in which a shader's loop probe marks a launch that was cut short.

Its three words are a count of turns, 3 to that power, and the mark. The probe runs after the
kernel's last statement: it works the power out in a loop, and sets the mark if it gets another.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from kernel_ledger.backends.base import Buffer, Bytes
from kernel_ledger.backends.loop_cap import CAP, LoopCapError


def _cleared(turns: int) -> bytes:
    """The buffer, while every invocation has had so many iterations left."""
    return struct.pack("<3I", turns, pow(3, turns, 2**32), 0)


_USUAL = _cleared(3)  # A loop of one turn would look whole when it is cut short.
SIZE = len(_USUAL)


class LoopFlag:
    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        self._cleared = _USUAL
        self._clear()

    def checked(self, images: list[Bytes]) -> list[Bytes]:
        """The images of some buffers and then of this one, without the last."""
        if images[-1].tobytes() != self._cleared:
            self._clear()
            raise LoopCapError(self._lowered)
        return images[:-1]

    @contextmanager
    def _lowered(self, cap: int) -> Iterator[None]:
        self._cleared = _cleared(CAP - cap)
        self._clear()
        try:
            yield
        finally:
            self._cleared = _USUAL
            self._clear()

    def _clear(self) -> None:
        self.buffer.write(np.frombuffer(self._cleared, np.uint8))
