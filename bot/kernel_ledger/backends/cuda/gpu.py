"""A GPU's primary context: entering it, its faults, its memory and its clock."""

from __future__ import annotations

import atexit
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from pycuda import driver

from kernel_ledger.backends.base import Bytes, KernelError, UnlaunchableError
from kernel_ledger.backends.cuda import probes

_MAX_POOLED_BYTES = 2**24
_ONE = (1, 1, 1)
_HINTS = {
    "illegal memory access": "check its indices, and the sizes in `args`",
    "misaligned address": "if it needs sizes that are a multiple of its vectors, add `requires`",
    "unspecified launch failure": "a __trap() gives this",
    "illegal instruction": "a __trap() gives this",
}


class Gpu:
    """Every PyCUDA call stands inside `with gpu:`, which turns its errors into `KernelError`.

    PyCUDA aborts the process if a thread ends with a context current, so none is left so.
    """

    def __init__(self, ordinal: int) -> None:
        driver.init()
        self.limits = driver.Device(ordinal)
        self._context = self.limits.retain_primary_context()
        self._fault: str | None = None
        self._pool: defaultdict[int, list[Any]] = defaultdict(list)
        atexit.register(self._abandon, "the process is ending")

    def __enter__(self) -> None:
        if self._fault:
            raise KernelError(self._fault)
        self._context.push()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        failed = error is not None and isinstance(error, driver.Error)
        if failed:
            try:
                driver.Context.synchronize()
            except driver.Error as lasting:
                self._abandon(_message(lasting))
        if not self._fault:
            driver.Context.pop()
        if failed:
            raise KernelError(self._fault or _message(error)) from None

    def _abandon(self, why: str) -> None:
        """Once it is detached, PyCUDA stops trying to free what was in it, and warning of that."""
        if not self._fault:
            self._fault = why
            self._context.detach()

    def allocate(self, size: int) -> GpuBuffer:
        """Small blocks are kept for the next case, since freeing one waits for the device."""
        capacity = 1 << (size - 1).bit_length() if size <= _MAX_POOLED_BYTES else size
        with suppress(IndexError):
            return GpuBuffer(self, self._pool[capacity].pop(), size, capacity)
        with self:
            try:
                return GpuBuffer(self, driver.mem_alloc(capacity), size, capacity)
            except driver.MemoryError:
                raise UnlaunchableError(f"the GPU has no room for {size:,} more bytes") from None

    def release(self, block: Any, capacity: int) -> None:
        if capacity <= _MAX_POOLED_BYTES:
            self._pool[capacity].append(block)
        else:
            with suppress(KernelError), self:
                driver.Context.synchronize()
                block.free()

    def healthy(self) -> bool:
        answer = np.zeros(probes.THREADS, np.uint32)
        try:
            buffer = self.allocate(answer.nbytes)
            buffer.write(answer.view(np.uint8))
            with self:
                kernel = self._probes.get_function("known_answer")
                kernel(np.uintp(buffer.address), np.uint32(1), block=(probes.THREADS, 1, 1))
                driver.memcpy_dtoh(answer, buffer.address)
        except (KernelError, UnlaunchableError):
            return False
        buffer.free()
        return bool(answer.tolist() == probes.known_answer(1))

    @cached_property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch(self._probes.get_function("spin"))

    @cached_property
    def _probes(self) -> Any:
        return driver.module_from_buffer(probes.PROBES.read_bytes() + b"\0")


class GpuBuffer:
    def __init__(self, gpu: Gpu, block: Any, size: int, capacity: int) -> None:
        self.address = int(block)
        self.size = size
        self._gpu = gpu
        self._block = block
        self._capacity = capacity

    def write(self, data: Bytes) -> None:
        if data.nbytes != self.size:
            raise ValueError(f"{data.nbytes} bytes do not fill a buffer of {self.size}")
        with self._gpu:
            driver.memcpy_htod(self.address, np.ascontiguousarray(data))

    def fill(self, byte: int) -> None:
        with self._gpu:
            self.queue_fill(byte, None)

    def queue_fill(self, byte: int, stream: Any) -> None:
        """For a caller that is inside `with gpu:` already."""
        driver.memset_d8_async(self.address, byte, self.size, stream)

    def free(self) -> None:
        block, self._block = self._block, None
        if block is not None:
            self._gpu.release(block, self._capacity)


class Stopwatch:
    def __init__(self, spin: Any) -> None:
        self._spin = spin
        self._start, self._end = driver.Event(), driver.Event()

    def start(self, cycles: int) -> None:
        self._spin._launch_kernel(_ONE, _ONE, cycles.to_bytes(8, "little"), 0, None)
        self._start.record()

    def stop(self) -> bool:
        self._end.record()
        return not self._start.query()

    def elapsed(self) -> float:
        return float(self._end.synchronize().time_since(self._start)) / 1000


def reason(error: object) -> str:
    """PyCUDA's message, without the name of the call that happened to meet the fault."""
    return str(error).partition(" failed: ")[2] or str(error)


def _message(error: object) -> str:
    hints = [hint for words, hint in _HINTS.items() if words in str(error)]
    return "; ".join([f"the launch failed: {reason(error)}", *hints])
