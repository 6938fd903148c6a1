"""NumPy, torch and CuPy behind one interface. Only the child process imports this."""

from __future__ import annotations

import importlib
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from kernel_ledger.backends.base import Bytes
from kernel_ledger.backends.cuda import probes
from kernel_ledger.backends.python import Arrays
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.problems import CheckError

Array = Any
Axes = tuple[int, ...]


class Numpy:
    """The libraries follow NumPy, so the other two only say where they differ."""

    types: tuple[type, ...] = (np.ndarray, np.generic)
    out_of_memory: type[Exception] = MemoryError

    def allocate(self, size: int) -> Array:
        return np.empty(size, np.uint8)

    def upload(self, buffer: Array, data: Bytes) -> None:
        buffer[:] = data

    def download(self, buffer: Array) -> Bytes:
        return np.asarray(buffer)

    def view(
        self, buffer: Array, offset: int, dtype: DType, shape: Axes, strides: Axes | None = None
    ) -> Array:
        """`strides` count elements."""
        if strides is None:
            part = buffer[offset : offset + math.prod(shape) * dtype.size]
            return part.view(self.dtype(dtype)).reshape(shape)
        return self.strided(buffer, offset, dtype, shape, strides)

    def strided(
        self, buffer: Array, offset: int, dtype: DType, shape: Axes, strides: Axes
    ) -> Array:
        return np.ndarray(shape, dtype.numpy, buffer, offset, [n * dtype.size for n in strides])

    def dtype(self, dtype: DType) -> object:
        return dtype.numpy

    def copy(self, target: Array, source: Array) -> None:
        target[...] = source

    def wait(self) -> None:
        """Finish the work on every stream, since a launcher may use its own."""

    def trim(self) -> None:
        """Give back the freed memory that the library keeps."""

    def seconds(self, launch: Callable[[], object]) -> float:
        start = time.perf_counter()
        launch()
        return time.perf_counter() - start

    def healthy(self) -> bool:
        return int(np.arange(probes.THREADS).sum()) == sum(range(probes.THREADS))


class TorchOnCpu(Numpy):
    def __init__(self) -> None:
        self._torch = torch = importlib.import_module("torch")
        self._device = torch.device("cpu")
        self.types = (torch.Tensor,)

    def allocate(self, size: int) -> Array:
        return self._torch.empty(size, dtype=self._torch.uint8, device=self._device)

    def upload(self, buffer: Array, data: Bytes) -> None:
        buffer.copy_(self._torch.from_numpy(data))

    def download(self, buffer: Array) -> Bytes:
        return np.asarray(buffer.cpu().numpy())

    def strided(
        self, buffer: Array, offset: int, dtype: DType, shape: Axes, strides: Axes
    ) -> Array:
        whole = buffer[: len(buffer) // dtype.size * dtype.size].view(self.dtype(dtype))
        return whole.as_strided(shape, strides, offset // dtype.size)

    def dtype(self, dtype: DType) -> object:
        if not hasattr(self._torch, dtype.numpy_name):
            raise CheckError(f"this torch has no {dtype}; upgrade it", fault="runner")
        return getattr(self._torch, dtype.numpy_name)

    def copy(self, target: Array, source: Array) -> None:
        # What is returned may be a view of the target, and torch refuses such an overlap.
        overlap = source.untyped_storage().data_ptr() == target.untyped_storage().data_ptr()
        target.copy_(source.detach().clone() if overlap else source.detach())


class Torch(TorchOnCpu):
    def __init__(self, ordinal: int) -> None:
        super().__init__()
        torch = self._torch
        torch.cuda.set_device(ordinal)
        self._device = torch.device("cuda", ordinal)
        self._events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
        self.out_of_memory = torch.cuda.OutOfMemoryError

    def wait(self) -> None:
        self._torch.cuda.synchronize(self._device)

    def trim(self) -> None:
        self._torch.cuda.empty_cache()

    def seconds(self, launch: Callable[[], object]) -> float:
        return probes.device_seconds(self, launch)

    def start(self, cycles: int) -> None:
        self._torch.cuda._sleep(cycles)
        self._events[0].record()

    def stop(self) -> bool:
        self._events[1].record()
        return not self._events[0].query()

    def elapsed(self) -> float:
        self.wait()
        return float(self._events[0].elapsed_time(self._events[1])) / 1000

    def healthy(self) -> bool:
        i = self._torch.arange(probes.THREADS, device=self._device)
        return bool((i * i + 1).tolist() == probes.known_answer(1))


class Cupy(Numpy):
    def __init__(self, ordinal: int) -> None:
        self._cupy = cupy = importlib.import_module("cupy")
        self._device = cupy.cuda.Device(ordinal)
        self._device.use()
        self._probes = cupy.RawModule(path=str(probes.PROBES))
        self._events = [cupy.cuda.Event() for _ in range(2)]
        self.types = (cupy.ndarray,)

    def allocate(self, size: int) -> Array:
        return self._cupy.empty(size, np.uint8)

    def upload(self, buffer: Array, data: Bytes) -> None:
        buffer.set(data)

    def download(self, buffer: Array) -> Bytes:
        return np.asarray(buffer.get())

    def view(
        self, buffer: Array, offset: int, dtype: DType, shape: Axes, strides: Axes | None = None
    ) -> Array:
        try:
            steps = strides and tuple(n * dtype.size for n in strides)
            return self._cupy.ndarray(shape, dtype.numpy, buffer.data + offset, steps)
        except (TypeError, ValueError):
            raise CheckError(f"this CuPy has no {dtype}; use `arrays: torch`") from None

    def wait(self) -> None:
        self._device.synchronize()

    def trim(self) -> None:
        self._cupy.get_default_memory_pool().free_all_blocks()

    def seconds(self, launch: Callable[[], object]) -> float:
        return probes.device_seconds(self, launch)

    def start(self, cycles: int) -> None:
        self._probes.get_function("spin")((1,), (1,), (np.uint64(cycles),))
        self._events[0].record()

    def stop(self) -> bool:
        self._events[1].record()
        return not self._events[0].done

    def elapsed(self) -> float:
        self.wait()
        return float(self._cupy.cuda.get_elapsed_time(*self._events)) / 1000

    def healthy(self) -> bool:
        out = self._cupy.array(np.zeros(probes.THREADS, np.uint32))
        self._probes.get_function("known_answer")((1,), (probes.THREADS,), (out, np.uint32(1)))
        return bool(out.tolist() == probes.known_answer(1))


def open_library(arrays: Arrays, ordinal: int) -> Numpy:
    if arrays == "numpy":
        return Numpy()
    if arrays == "torch-cpu":
        try:
            return TorchOnCpu()
        except ImportError as error:
            message = f"`arrays: {arrays}` needs torch, in any build: {error}"
            raise CheckError(message, fault="runner") from None
    try:
        library = Torch(ordinal) if arrays == "torch" else Cupy(ordinal)
        healthy = library.healthy()
    except Exception as error:
        message = f"`arrays: {arrays}` needs {arrays}, installed with CUDA support: {error}"
        raise CheckError(message, fault="runner") from None
    if not healthy:
        raise CheckError("the GPU failed its known-answer launch; reset it", fault="runner")
    return library
