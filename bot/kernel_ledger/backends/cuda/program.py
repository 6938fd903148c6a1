"""Loading images into a GPU's context, and binding their kernels to tensors."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from pycuda import driver

from kernel_ledger.backends.base import (
    Bands,
    Buffer,
    Bytes,
    KernelError,
    NoDeviceError,
    Remark,
    Span,
    Tensor,
    UnlaunchableError,
)
from kernel_ledger.backends.cuda.arguments import Address, pack
from kernel_ledger.backends.cuda.gpu import Gpu, GpuBuffer, reason
from kernel_ledger.backends.cuda.images import Builder, Image
from kernel_ledger.backends.cuda.probes import device_seconds
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.pieces import doublings
from kernel_ledger.core.devices import Device
from kernel_ledger.core.problems import CheckError

# The band before is a multiple of cudaMalloc's alignment, which kernels may count on.
_BANDS = Bands(before=1024, after=4096)

Stream = Any  # PyCUDA's, or None for the default one


@cache
def open_context(device: Device, ordinal: int) -> CudaContext:
    """A process has one primary context for each GPU. After a fault it stays unhealthy."""
    try:
        return CudaContext(device, Gpu(ordinal))
    except driver.Error as error:
        remedy = "see whether `nvidia-smi` shows it full or in exclusive use"
        raise NoDeviceError(f"{device.name} can't be opened: {reason(error)}; {remedy}") from None


@dataclass(frozen=True)
class CudaContext:
    device: Device
    gpu: Gpu

    def load(self, root: Path, code: Code) -> CudaProgram:
        return CudaProgram(self.gpu, Builder(root, code, self.device.cc))

    def healthy(self) -> bool:
        return self.gpu.healthy()


@dataclass(frozen=True, slots=True)
class CudaRun:
    gpu: Gpu
    launches: tuple[Callable[[Stream], None], ...]
    buffers: tuple[Buffer, ...]  # The launches hold only their addresses.

    def __call__(self) -> None:
        with self.gpu:
            self.queue()

    def queue(self, stream: Stream = None) -> None:
        """For a caller that queues many runs inside one `with gpu:`, or uses streams."""
        for launch in self.launches:
            launch(stream)

    def seconds(self) -> float:
        with self.gpu:
            return device_seconds(self.gpu.stopwatch, self.queue)


class _Function:
    """A loaded kernel, and the limits on launching it."""

    def __init__(self, handle: Any, device: Any) -> None:
        self._handle = handle
        self._grid = tuple(getattr(device, f"max_grid_dim_{axis}") for axis in "xyz")
        self._block = tuple(getattr(device, f"max_block_dim_{axis}") for axis in "xyz")
        self._threads = handle.max_threads_per_block
        self._shared = device.max_shared_memory_per_block_optin - handle.shared_size_bytes
        self._granted = 0

    def bound(self, step: Dispatch, arguments: bytes) -> Callable[[Stream], None]:
        if past := self._limit_passed(step):
            raise UnlaunchableError(f"{step.entry} can't be launched with {past}")
        if step.shared > self._granted:  # More than 48 KB has to be asked for.
            attribute = driver.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES
            self._handle.set_attribute(attribute, step.shared)
            self._granted = step.shared
        # The public calls pack the arguments and set the block's shape anew on every launch.
        return partial(self._handle._launch_kernel, step.grid, step.block, arguments, step.shared)

    def _limit_passed(self, step: Dispatch) -> str | None:
        for key, sizes, most in ("grid", step.grid, self._grid), ("block", step.block, self._block):
            if not all(1 <= size <= limit for size, limit in zip(sizes, most, strict=True)):
                return f"a `{key}` of {list(sizes)}; the GPU takes from 1 up to {list(most)}"
        if math.prod(step.block) > self._threads:
            return f"a `block` of {list(step.block)}; it takes at most {self._threads} threads"
        if not 0 <= step.shared <= self._shared:
            return f"`shared` of {step.shared:,} bytes; it can have at most {self._shared:,}"
        return None


class CudaProgram:
    most_bytes = math.inf

    def __init__(self, gpu: Gpu, builder: Builder) -> None:
        self._gpu = gpu
        self._builder = builder
        self._modules: dict[Image, Any] = {}
        self._functions: dict[tuple[Image, str], _Function] = {}

    def bands(self, steps: Sequence[Dispatch], tensor: str) -> Bands:
        return _BANDS

    def allocate(self, size: int) -> GpuBuffer:
        return self._gpu.allocate(size)

    def compile(self, steps: Sequence[Dispatch]) -> None:
        """Do now what `bind` would wait for. Threads may do this side by side."""
        self._builder.kernels(steps)

    def bind(self, steps: Sequence[Dispatch], tensors: Mapping[str, Tensor]) -> CudaRun:
        addresses = {
            name: Address(cast(GpuBuffer, tensor.buffer).address + tensor.offset, tensor.dtype)
            for name, tensor in tensors.items()
        }
        launches = []
        for step, (image, kernel) in zip(steps, self._builder.kernels(steps), strict=True):
            arguments = pack(kernel, step.args, addresses)
            with self._gpu:
                function = self._function(image, kernel.symbol)
                if 0 not in step.grid:
                    launches.append(function.bound(step, arguments))
        return CudaRun(self._gpu, tuple(launches), tuple(t.buffer for t in tensors.values()))

    def read(self, buffers: Sequence[Buffer]) -> list[Bytes]:
        ours = cast(Sequence[GpuBuffer], buffers)
        arrays = [np.empty(buffer.size, np.uint8) for buffer in ours]
        with self._gpu:
            driver.Context.synchronize()
            for array, buffer in zip(arrays, ours, strict=True):
                driver.memcpy_dtoh(array, buffer.address)
        return arrays

    def repeat(self, buffer: Buffer, start: int, size: int, block: Bytes) -> None:
        first = cast(GpuBuffer, buffer).address + start
        with self._gpu:
            driver.memcpy_htod(first, np.ascontiguousarray(block))
            for address, count in doublings(first, size, block.size):
                driver.memcpy_dtod(address, first, count)

    def pieces(self, buffer: Buffer, starts: Sequence[int], size: int) -> Bytes:
        rows = np.empty((len(starts), size), np.uint8)
        with self._gpu:
            driver.Context.synchronize()
            for row, start in zip(rows, starts, strict=True):
                driver.memcpy_dtoh(row, cast(GpuBuffer, buffer).address + start)
        return rows

    def close(self) -> None:
        """A fault that nobody read is left for `healthy` to show."""
        with suppress(KernelError), self._gpu:
            driver.Context.synchronize()
            self._functions.clear()
            self._modules.clear()

    def opened(self) -> frozenset[str]:
        return self._builder.opened()

    def warnings(self) -> Sequence[Remark]:
        return self._builder.warnings()

    def compiled(self, spans: Iterable[Span]) -> set[Span]:
        return self._builder.compiled(spans)

    def _function(self, image: Image, symbol: str) -> _Function:
        if (image, symbol) not in self._functions:
            if image not in self._modules:
                self._modules[image] = self._module(image)
            handle = self._modules[image].get_function(symbol)
            self._functions[image, symbol] = _Function(handle, self._gpu.limits)
        return self._functions[image, symbol]

    def _module(self, image: Image) -> Any:
        driver.Context.synchronize()  # An earlier launch's fault is not this image's.
        try:
            return driver.module_from_buffer(image.data)
        except driver.Error as error:
            raise _not_loaded(reason(error), image.source) from None


def _not_loaded(why: str, source: str) -> Exception:
    first = " ".join(why.partition("\n")[0].split()).removesuffix(" -")
    if re.search("no kernel image|higher than default SM", why):
        remedy = "build it for this one, or say with `devices` which GPUs it is for"
        return CheckError(f"{source} is built for another GPU; {remedy}")
    if re.search(r"unsupported (toolchain|\.version)|out of memory", why, re.IGNORECASE):
        remedy = "see whether the driver is as new as the compiler, and the GPU has room"
        return CheckError(f"{source} can't be loaded: {first}; {remedy}", fault="runner")
    if found := re.search(r"line (\d+); \w+\s*: (.*)", why):
        return KernelError(f"does not compile: {found[2]}", source, int(found[1]))
    return KernelError(f"can't be loaded: {first}", source)
