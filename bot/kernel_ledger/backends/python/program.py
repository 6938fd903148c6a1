"""A Python kernel as a `Program`. Its buffers and launches are numbers that the child knows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from kernel_ledger.backends.base import Bands, Buffer, Bytes, KernelError, Remark, Span, Tensor
from kernel_ledger.backends.dispatch import Argument, Arguments, Dispatch, Scalar
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.python.process import Process
from kernel_ledger.core.dtypes import DType

# The band before keeps the 512-byte alignment that torch and CuPy give their arrays.
_BANDS = Bands(before=1024, after=4096)


@dataclass(frozen=True)
class View:
    """A `Tensor` as the child is told of it."""

    buffer: int
    offset: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None


@dataclass(frozen=True)
class BoundCalls:
    calls: tuple[Dispatch, ...]
    views: Mapping[str, View]


@dataclass(frozen=True)
class RemoteBuffer:
    process: Process
    number: int
    size: int

    def write(self, data: Bytes) -> None:
        if data.nbytes != self.size:
            raise ValueError(f"{data.nbytes} bytes do not fill a buffer of {self.size}")
        self.process.tell("write", self.number, self.size, data=np.ascontiguousarray(data))

    def free(self) -> None:
        with suppress(KernelError):  # It went with the process.
            self.process.tell("free", self.number)


@dataclass(frozen=True)
class RemoteRun:
    process: Process
    number: int

    def __call__(self) -> None:
        self.process.tell("run", self.number, flush=True)

    def seconds(self) -> float:
        return self.process.ask("seconds", self.number).seconds


class PythonProgram:
    most_bytes = math.inf

    def __init__(self, root: Path, code: Code, ordinal: int | None) -> None:
        """With no `ordinal` no device is opened, and `bind` only checks the arguments."""
        self._numbers = itertools.count()
        self._process = Process(root.resolve())
        self._process.tell(root.resolve(), code, ordinal, flush=True)

    def bands(self, steps: Sequence[Dispatch], tensor: str) -> Bands:
        return _BANDS

    def allocate(self, size: int) -> RemoteBuffer:
        buffer = RemoteBuffer(self._process, next(self._numbers), size)
        self._process.tell("allocate", buffer.number, size)
        return buffer

    def bind(self, steps: Sequence[Dispatch], tensors: Mapping[str, Tensor]) -> RemoteRun:
        calls = tuple(
            Dispatch(s.entry, cast(Arguments, _plain(s.args)), s.grid, sources=s.sources)
            for s in steps
        )
        views = {
            name: View(cast(RemoteBuffer, t.buffer).number, t.offset, t.dtype, t.shape, t.strides)
            for name, t in tensors.items()
        }
        run = RemoteRun(self._process, next(self._numbers))
        self._process.ask("bind", run.number, BoundCalls(calls, views))
        return run

    def read(self, buffers: Sequence[Buffer]) -> list[Bytes]:
        remote = cast(Sequence[RemoteBuffer], buffers)
        arrays = [np.empty(buffer.size, np.uint8) for buffer in remote]
        self._process.ask("read", [buffer.number for buffer in remote], into=arrays)
        return arrays

    def repeat(self, buffer: Buffer, start: int, size: int, block: Bytes) -> None:
        self._process.tell("repeat", cast(RemoteBuffer, buffer).number, start, size, block.copy())

    def pieces(self, buffer: Buffer, starts: Sequence[int], size: int) -> Bytes:
        rows = np.empty((len(starts), size), np.uint8)
        number = cast(RemoteBuffer, buffer).number
        self._process.ask("pieces", number, list(starts), size, into=list(rows))
        return rows

    def close(self) -> None:
        """Raises `KernelError` if the kernel has left its context unable to give a known answer."""
        try:
            if self._process.alive:
                self._process.ask("close")
        finally:
            self._process.stop()

    def opened(self) -> frozenset[str]:
        """The repository's files that the kernel's process has read. It is whole after `close`."""
        return frozenset(self._process.opened)

    def warnings(self) -> Sequence[Remark]:
        return ()

    def compiled(self, spans: Iterable[Span]) -> set[Span]:
        return set(spans)


def _plain(argument: Argument) -> Argument:
    """Not every mapping can be pickled, and `f32(1)` is to arrive as a float."""
    if isinstance(argument, tuple):
        return tuple(map(_plain, argument))
    if isinstance(argument, Mapping):
        return {name: _plain(value) for name, value in argument.items()}
    if isinstance(argument, Scalar) and argument.dtype:
        return Scalar(argument.dtype.scalar(argument.value))
    return argument
