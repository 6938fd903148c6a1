"""The buffer in which `loop_probe` marks a launch that was cut short, read back with outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from kernel_ledger.backends.base import Bytes
from kernel_ledger.backends.loop_cap import CAP, LoopCapError
from kernel_ledger.backends.wgpu.loop_probe import cleared
from kernel_ledger.backends.wgpu.queue import Buffer, Queue, Readback

_USUAL = cleared(3)  # A loop of one turn would look whole when it is cut short.


class LoopFlag:
    def __init__(self, queue: Queue) -> None:
        self._cleared = _USUAL
        self._buffer = Buffer(queue, len(_USUAL))
        self.handle = self._buffer.handle
        self.resource = {"buffer": self.handle, "offset": 0, "size": len(_USUAL)}
        self._clear()

    def checked(self, images: list[Bytes]) -> list[Bytes]:
        """The images of some buffers and then of this one, without the last."""
        if images[-1].tobytes() != self._cleared:
            self._clear()
            raise LoopCapError(self._lowered)
        return images[:-1]

    @contextmanager
    def _lowered(self, cap: int) -> Iterator[None]:
        self._cleared = cleared(CAP - cap)
        self._clear()
        try:
            yield
        finally:
            self._cleared = _USUAL
            self._clear()

    def _clear(self) -> None:
        self._buffer.write(np.frombuffer(self._cleared, np.uint8))


class FlaggedReadback(Readback):
    def __init__(self, queue: Queue, handles: Sequence[Any], flag: LoopFlag) -> None:
        super().__init__(queue, [*handles, flag.handle])
        self._flag = flag

    @contextmanager
    def views(self) -> Iterator[list[Bytes]]:
        with super().views() as views:
            yield self._flag.checked(views)
