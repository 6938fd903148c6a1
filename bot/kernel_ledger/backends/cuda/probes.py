"""What goes with probes.ptx: its known answer, and timing behind its spin kernel."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

PROBES = Path(__file__).with_name("probes.ptx")
THREADS = 256

# About 0.25, 2 and 16 ms. The last must outlast a slow Python launcher.
_SPIN_CYCLES = (500_000, 4_000_000, 32_000_000)


def known_answer(seed: int) -> list[int]:
    return [i * i + seed for i in range(THREADS)]


class Stopwatch(Protocol):
    def start(self, cycles: int) -> None:
        """Queue a spin, and the first event behind it."""

    def stop(self) -> bool:
        """Queue the second event, and say whether the device is still spinning."""

    def elapsed(self) -> float:
        """Wait, and give the seconds between the events."""


def device_seconds(stopwatch: Stopwatch, launch: Callable[[], object]) -> float:
    """Time a launch that was queued whole before the device began it, so no gap is counted.

    A launcher that waits for the device outlasts every spin. Its gaps are its own, and count.
    """
    for cycles in _SPIN_CYCLES:
        stopwatch.start(cycles)
        launch()
        if stopwatch.stop():
            break
    return stopwatch.elapsed()
