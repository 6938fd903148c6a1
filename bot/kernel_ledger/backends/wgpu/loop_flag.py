"""The buffer in which `loop_probe` marks a launch that was cut short, read back with outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kernel_ledger.backends import loop_flag
from kernel_ledger.backends.base import Bytes
from kernel_ledger.backends.wgpu.queue import Buffer, Queue, Readback


class LoopFlag(loop_flag.LoopFlag):
    def __init__(self, queue: Queue) -> None:
        super().__init__(buffer := Buffer(queue, loop_flag.SIZE))
        self.handle = buffer.handle
        self.resource = {"buffer": self.handle, "offset": 0, "size": loop_flag.SIZE}


class FlaggedReadback(Readback):
    def __init__(self, queue: Queue, handles: Sequence[Any], flag: LoopFlag) -> None:
        super().__init__(queue, [*handles, flag.handle])
        self._flag = flag

    @contextmanager
    def views(self) -> Iterator[list[Bytes]]:
        with super().views() as views:
            yield self._flag.checked(views)
