"""Whose time is passing: the kernel's, or that of the contract's own Python."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Heartbeat:
    """What a worker tells its parent, at each case and several times a second."""

    doing: str = ""  # a case's label, or other words
    done: float = 0.0  # the share of this kernel's work
    kernel_seconds: float = 0.0  # in all
    reference_seconds: float = 0.0  # in the call that is under way


class Clock:
    """Time that the host spends on judging is not held against the kernel."""

    def __init__(self, report: Callable[[Heartbeat], None] = lambda heartbeat: None) -> None:
        self._report = report
        self._doing, self._done = "", 0.0
        # One value, so that another thread never reads half of a change.
        self._kernel: tuple[float, float | None] = (0.0, None)  # spent, and running since
        self._reference: float | None = None

    def progress(self, doing: str, done: float | None = None) -> None:
        self._doing, self._done = doing, self._done if done is None else done
        self.tick()

    def tick(self) -> None:
        (spent, since), reference, now = self._kernel, self._reference, time.monotonic()
        self._report(
            Heartbeat(
                self._doing, self._done, spent + now - (since or now), now - (reference or now)
            )
        )

    @contextmanager
    def kernel(self) -> Iterator[None]:
        spent, outer = self._kernel
        start = outer or time.monotonic()
        self._kernel = (spent, start)
        try:
            yield
        finally:
            if outer is None:
                self._kernel = (spent + time.monotonic() - start, None)

    @contextmanager
    def reference(self) -> Iterator[None]:
        self._reference = time.monotonic()
        try:
            yield
        finally:
            self._reference = None
