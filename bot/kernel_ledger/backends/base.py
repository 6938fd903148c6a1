"""What every back end offers: find a device, compile, launch, time.

A back end raises `CheckError` where the contract or the runner is at fault (arguments that don't
match the signature, a missing compiler), and `KernelError` where the kernel is.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.model import Code
from kernel_ledger.core.devices import Device, Platform
from kernel_ledger.core.dtypes import DType

if TYPE_CHECKING:  # A run that measures nothing imports this module.
    import numpy as np
    from numpy.typing import NDArray

Bytes: TypeAlias = "NDArray[np.uint8]"
Remark = tuple[str, int, str]  # a file, a line, and what is said of it
Span = tuple[str, int, int]  # a file, and the first and last lines of a branch's body


class NoDeviceError(Exception):
    """There is nothing to run on. The message says what is missing, and how to get it."""


class UnlaunchableError(Exception):
    """This case's grid, block or buffers are past the device's limits. It has no result."""


class KernelError(Exception):
    """The kernel does not compile, or its launch failed."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


class RaisedError(KernelError):
    """The kernel's host code raised an exception. The program can still be used."""


@dataclass(frozen=True)
class Bands:
    """The guard bands that a tensor can be given, in bytes."""

    before: int
    after: int
    granule: int = 1  # a kernel may write whole units of this size, so up to the next one


class Buffer(Protocol):
    """Device memory. Where a sweep has a driver, any program of the same context may bind it."""

    def write(self, data: Bytes) -> None:
        """Fill the whole buffer, in order with the launches before and after."""

    def free(self) -> None: ...


@dataclass(frozen=True)
class Tensor:
    """A tensor that starts `offset` bytes into a buffer. A kernel may reach all after that."""

    buffer: Buffer
    offset: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None  # in elements, unless it is dense and row-major


class Run(Protocol):
    """A launch that is bound to its tensors, and can be repeated."""

    def __call__(self) -> None:
        """Queue the steps in a row. A fault may surface only at the next `read`."""

    def seconds(self) -> float:
        """Launch, and give the time on the device, with none of the host's overhead in it."""


class Program(Protocol):
    """A kernel's code in one context."""

    def bands(self, steps: Sequence[Dispatch], tensor: str) -> Bands: ...

    def allocate(self, size: int) -> Buffer:
        """`size` is a positive multiple of 4."""

    def bind(self, steps: Sequence[Dispatch], tensors: Mapping[str, Tensor]) -> Run:
        """Compile if need be, and check the arguments. Two names may share a buffer."""

    def read(self, buffers: Sequence[Buffer]) -> list[Bytes]:
        """Wait for all that is queued, and copy whole buffers to the host."""

    def close(self) -> None:
        """What follows can still be asked."""

    def opened(self) -> frozenset[str]:
        """The repository's files that another process has read for it, with links followed."""

    def warnings(self) -> Sequence[Remark]: ...

    def compiled(self, spans: Iterable[Span]) -> set[Span]:
        """Of the bodies of `#if`, `#elif` and `#else` branches, those that some compile took."""


class Context(Protocol):
    """An open device."""

    @property
    def device(self) -> Device: ...

    def load(self, root: Path, code: Code) -> Program: ...

    def healthy(self) -> bool:
        """Whether a launch with a known answer still gives it."""


@dataclass(frozen=True)
class Parameter:
    """A binding or parameter as the source declares it."""

    name: str
    kind: Literal["tensor", "scalar", "struct"]
    dtype: DType | None = None  # of the elements; None where it is no plain number
    lanes: int = 1  # 4 for `vec4f` or `float4`
    writable: bool = False
    members: tuple[Parameter, ...] = ()


@dataclass(frozen=True)
class Signature:
    entry: str
    parameters: tuple[Parameter, ...]
    block: tuple[int, int, int] | None = None  # where the source fixes it


class Runtime(Protocol):
    """The functions of the module that a `Backend` names."""

    def devices(self, platform: Platform) -> list[Device]:
        """Every device, the preferred one first. Raises `NoDeviceError` if there is none."""

    def connect(self, platform: Platform, wanted: str | None) -> Context:
        """Open the first device that `Device.matches`. Raises `NoDeviceError`."""

    def compile_only(self, root: Path, code: Code, steps: Sequence[Dispatch]) -> None:
        """Compile and check the arguments, launching nothing."""

    def signatures(self, root: Path, code: Code) -> list[Signature]:
        """Every entry point of a source, from which `init` drafts a contract. Needs no GPU."""


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def touches(span: Span, lines: Container[int]) -> bool:
    """An empty body is known by the line where it would start."""
    _, first, last = span
    return any(line in lines for line in range(first, max(first, last) + 1))
