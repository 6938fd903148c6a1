"""Buffers, and the order in which writes, launches and reads reach the device."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._api import libf
from wgpu.backends.wgpu_native._ffi import ffi, lib

from kernel_ledger.backends.base import Bytes, KernelError, UnlaunchableError
from kernel_ledger.backends.wgpu.compiler import tidy

_USAGE = wgpu.BufferUsage
_TENSOR = _USAGE.STORAGE | _USAGE.UNIFORM | _USAGE.COPY_SRC | _USAGE.COPY_DST
_STAGING = _USAGE.MAP_READ | _USAGE.COPY_DST
_SMALLEST_STAGING = 2**20


class Buffer:
    def __init__(self, queue: Queue, size: int) -> None:
        self._queue = queue
        self.size = size
        self.handle = queue.create(size, _TENSOR)

    def write(self, data: Bytes) -> None:
        if data.nbytes != self.size:
            raise ValueError(f"{data.nbytes} bytes can't fill a buffer of {self.size}")
        self._queue.write(self.handle, np.ascontiguousarray(data))

    def free(self) -> None:
        # Not `destroy`: submitting work that names a destroyed buffer aborts the process. wgpu
        # frees the memory once no launch refers to it.
        self.handle = None


class Queue:
    """Launches are recorded and held back, so that they share a submission with the next read."""

    def __init__(self, gpu: Any) -> None:
        self.gpu = gpu
        self._encoder: Any = None
        self._staging: Any = None
        self._statuses: list[int] = []
        self._on_mapped = ffi.callback(
            "void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)",
            lambda status, *_: self._statuses.append(status),
        )
        self._mapped = ffi.new(
            "WGPUBufferMapCallbackInfo *",
            {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": self._on_mapped},
        )

    @property
    def encoder(self) -> Any:
        if self._encoder is None:
            self._encoder = self.gpu.create_command_encoder()
        return self._encoder

    @property
    def tick_seconds(self) -> float:
        return float(libf.wgpuQueueGetTimestampPeriod(self.gpu.queue._internal)) * 1e-9

    def create(self, size: int, usage: int) -> Any:
        if size <= 0 or size % 4:
            raise ValueError(f"a buffer's size must be a positive multiple of 4, not {size}")
        if size > (limit := self.gpu.limits["max-buffer-size"]):
            raise UnlaunchableError(f"a buffer of {size:,} bytes is past the limit of {limit:,}")
        try:
            return self.gpu.create_buffer(size=size, usage=usage)
        except wgpu.GPUError as error:
            raise UnlaunchableError(
                f"no room for {size:,} bytes: {tidy(error.message)[0]}"
            ) from None

    def write(self, handle: Any, data: Bytes | bytes) -> None:
        self.submit()  # wgpu puts a write ahead of all that is not yet submitted
        with launching():
            self.gpu.queue.write_buffer(handle, 0, data)

    def submit(self) -> None:
        encoder, self._encoder = self._encoder, None
        if encoder is not None:
            with launching():
                self.gpu.queue.submit([encoder.finish()])

    def read(self, handles: Sequence[Any]) -> list[Bytes]:
        """One submission and one mapping, however many buffers there are."""
        readback = Readback(self, handles, self._staging_for(sum(one.size for one in handles)))
        readback.request()
        with readback.views() as views:
            return [view.copy() for view in views]

    def trim(self) -> None:
        """Finish what is queued, and give back the memory that large reads took."""
        self.submit()
        if self._staging is not None and self._staging.size > _SMALLEST_STAGING:
            self._staging = None
        libf.wgpuDevicePoll(self.gpu._internal, False, ffi.NULL)

    def _staging_for(self, size: int) -> Any:
        if self._staging is None or self._staging.size < size:
            self._staging = None
            self._staging = self.create(max(size, _SMALLEST_STAGING), _STAGING)
        return self._staging

    @contextmanager
    def mapping(self, staging: Any, size: int) -> Iterator[Bytes]:
        """wgpu's own `map_sync` hands the wait to a second thread, which slows small launches."""
        raw = staging._internal
        libf.wgpuBufferMapAsync(raw, lib.WGPUMapMode_Read, 0, size, self._mapped[0])
        while not self._statuses:
            libf.wgpuDevicePoll(self.gpu._internal, True, ffi.NULL)
        if self._statuses.pop() != lib.WGPUMapAsyncStatus_Success:
            raise KernelError("the device was lost during the launch")
        try:
            address = libf.wgpuBufferGetConstMappedRange(raw, 0, size)
            yield np.frombuffer(ffi.buffer(address, size), np.uint8)
        finally:
            libf.wgpuBufferUnmap(raw)


class Readback:
    """A way back to the host for some buffers. With two, one can fill while the other is read."""

    def __init__(self, queue: Queue, handles: Sequence[Any], staging: Any = None) -> None:
        self._queue = queue
        *starts, self._size = accumulate((handle.size for handle in handles), initial=0)
        self._places = list(zip(handles, starts, strict=True))
        self._staging = queue.create(self._size, _STAGING) if staging is None else staging

    def request(self) -> None:
        """Start to copy what the buffers hold after all that is queued."""
        with launching():
            for handle, start in self._places:
                self._queue.encoder.copy_buffer_to_buffer(
                    handle, 0, self._staging, start, handle.size
                )
        self._queue.submit()

    @contextmanager
    def views(self) -> Iterator[list[Bytes]]:
        """Wait for the device. The arrays are its memory, so they must not outlive the `with`."""
        with launching(), self._queue.mapping(self._staging, self._size or 4) as mapped:
            yield [mapped[start : start + handle.size] for handle, start in self._places]


@contextmanager
def launching() -> Iterator[None]:
    try:
        yield
    except wgpu.GPUError as error:
        raise KernelError(f"the launch failed: {tidy(error.message)[0]}") from None
