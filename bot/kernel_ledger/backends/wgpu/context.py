"""An open wgpu device."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kernel_ledger.backends.base import KernelError, NoDeviceError, Tensor, UnlaunchableError
from kernel_ledger.backends.dispatch import Dispatch, TensorName
from kernel_ledger.backends.loop_cap import caps_loops
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.backends.wgpu.program import Program
from kernel_ledger.backends.wgpu.queue import Queue
from kernel_ledger.core.devices import Device
from kernel_ledger.core.dtypes import DTYPES

_FEATURES = {
    *("shader-f16", "shader-f64", "shader-i16", "shader-int64"),
    *("shader-float32-atomic", "shader-int64-atomic-all-ops", "shader-int64-atomic-min-max"),
    *("subgroup", "subgroups", "subgroup-barrier", "timestamp-query"),
}


class Context:
    def __init__(self, device: Device, adapter: Any) -> None:
        self.device = device
        try:
            gpu = adapter.request_device_sync(
                required_features=sorted(_FEATURES & adapter.features),
                required_limits=adapter.limits,
            )
        except RuntimeError as error:
            raise NoDeviceError(f"{device.name} can't be opened: {error}") from None
        self._queue = Queue(gpu)

    def load(self, root: Path, code: Code) -> Program:
        return Program(self._queue, root, code, caps_loops(self.device))

    def healthy(self) -> bool:
        program, given = self._known_answer, np.arange(256, dtype=np.uint32)
        try:
            buffer = program.allocate(given.nbytes)
            buffer.write(given.view(np.uint8))
            step = Dispatch("main", (TensorName("values"),), grid=(given.size // 64, 1, 1))
            program.bind([step], {"values": Tensor(buffer, 0, DTYPES["u32"], given.shape)})()
            return np.array_equal(program.read([buffer])[0].view(np.uint32), 4 * given + 1)
        except (KernelError, UnlaunchableError):
            return False

    @cached_property
    def _known_answer(self) -> Program:
        return self.load(Path(__file__).parent, WGPU.code(("known_answer.wgsl",)))
