"""An open wgpu device."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

from kernel_ledger.backends.base import NoDeviceError
from kernel_ledger.backends.known_answer import gives_known_answer
from kernel_ledger.backends.loop_cap import caps_loops
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.backends.wgpu.program import Program
from kernel_ledger.backends.wgpu.queue import Queue
from kernel_ledger.core.devices import Device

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
        return gives_known_answer(self._known_answer)

    @cached_property
    def _known_answer(self) -> Program:
        return self.load(Path(__file__).parent, WGPU.code(("known_answer.wgsl",)))
