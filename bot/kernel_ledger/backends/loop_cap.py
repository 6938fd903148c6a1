"""Mesa's lavapipe gives an invocation 65,535 iterations, and then silently ends every loop."""

from __future__ import annotations

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.core.devices import Device


class LoopCapError(UnlaunchableError):
    """A launch was cut short, so its outputs mean nothing. It is raised when they are read."""

    def __init__(self) -> None:
        super().__init__(
            "an invocation loops 65,535 times in all, and lavapipe then ends its loops"
        )


def caps_loops(device: Device) -> bool:
    return "llvmpipe" in device.slug
