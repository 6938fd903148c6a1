"""Mesa's lavapipe gives an invocation 65,535 iterations, and then silently ends every loop."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.core.devices import Device

CAP = 65_535
CAPPED = f"an invocation uses up the {CAP:,} loop iterations that lavapipe allows it"

# Within it, the program's launches count as cut short once they take so many iterations.
Lowering = Callable[[int], AbstractContextManager[None]]


class LoopCapError(UnlaunchableError):
    """A launch was cut short, so its outputs mean nothing. It is raised when they are read."""

    def __init__(self, lowered: Lowering | None = None) -> None:
        """With `lowered`, the engine can see how near to the cap other cases come."""
        super().__init__(CAPPED)
        self.lowered = lowered


def caps_loops(device: Device) -> bool:
    return "llvmpipe" in device.slug
