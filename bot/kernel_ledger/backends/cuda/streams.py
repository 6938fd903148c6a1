"""Repeating a round of launches thousands of times, on a stream of its own."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from pycuda import driver

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.cuda.gpu import Gpu

Work = Callable[[Any], None]  # queues something on a stream

# Rounds in a graph. A launch from Python can take longer than its kernel, and a graph's does not.
BATCH = 16
_RELAXED = 2  # of CUstreamCaptureMode. Otherwise, garbage collection could spoil a recording.


class Loop:
    """It starts after whatever the default stream holds, and runs beside other loops."""

    def __init__(self, gpu: Gpu, round: Sequence[Work]) -> None:
        self._gpu = gpu
        self._round = round
        self._graph = ctypes.c_void_p()
        with gpu:
            self._stream = driver.Stream()
        self._handle = ctypes.c_void_p(self._stream.handle)

    def queue(self, rounds: int) -> None:
        batches, rest = divmod(rounds, BATCH)
        with self._gpu:
            if batches and not self._graph:
                self._record()
            for _ in range(batches):
                _call("cuGraphLaunch", self._graph, self._handle)
            self._one_by_one(rest)

    def wait(self) -> None:
        with self._gpu:
            self._stream.synchronize()

    def close(self) -> None:
        with suppress(KernelError), self._gpu:
            self._stream.synchronize()
            if self._graph:
                _call("cuGraphExecDestroy", self._graph)

    def _one_by_one(self, rounds: int) -> None:
        for _ in range(rounds):
            for work in self._round:
                work(self._stream)

    def _record(self) -> None:
        recorded = ctypes.c_void_p()
        _call("cuStreamBeginCapture_v2", self._handle, _RELAXED)
        try:
            self._one_by_one(BATCH)
        finally:
            _call("cuStreamEndCapture", self._handle, ctypes.byref(recorded))
        flags = ctypes.c_ulonglong(0)
        _call("cuGraphInstantiateWithFlags", ctypes.byref(self._graph), recorded, flags)
        _call("cuGraphDestroy", recorded)


@cache
def _library() -> ctypes.CDLL:
    """PyCUDA has no graphs, so the driver is asked directly."""
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *args: object) -> None:
    if status := getattr(_library(), function)(*args):
        text = ctypes.c_char_p()
        _library().cuGetErrorString(status, ctypes.byref(text))
        raise driver.Error(f"{function} failed: {(text.value or b'?').decode()}")
