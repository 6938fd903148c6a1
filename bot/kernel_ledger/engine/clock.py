"""Whose time is passing: the kernel's, or that of the contract's own Python."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kernel_ledger.core import loading


class Activity(NamedTuple):
    """What a process is busy with. Times are `time.monotonic`'s, which all processes share."""

    doing: str = ""  # a case's label, or other words
    done: float = 0.0  # the share of this kernel's work
    kernel_spent: float = 0.0  # seconds, in the stretches that have ended
    kernel_since: float | None = None
    reference_since: float | None = None
    function: str | None = None  # `file.py:name`, if the reference is running in this process
    changed: float = 0.0

    def kernel_seconds(self, now: float) -> float:
        return self.kernel_spent + now - (self.kernel_since or now)

    def reference_seconds(self, now: float) -> float:
        """In the call that is under way."""
        return now - (self.reference_since or now)

    def encode(self) -> bytes:
        return json.dumps(self).encode()

    @classmethod
    def decode(cls, note: bytes) -> Activity | None:
        return cls(*json.loads(note)) if note else None


class Clock:
    """Time that the host spends on judging is not held against the kernel.

    Each change is reported before the work begins, since nothing can be once it crashes or hangs.
    """

    def __init__(self, report: Callable[[Activity], None] = lambda activity: None) -> None:
        self._report = report
        self.doing, self._done = "", 0.0
        self._kernel: tuple[float, float | None] = (0.0, None)  # spent, and running since
        self._reference: tuple[float | None, str | None] = (None, None)  # since, and which

    def progress(self, doing: str, done: float | None = None) -> None:
        self.doing, self._done = doing, self._done if done is None else done
        self._changed()

    @contextmanager
    def kernel(self) -> Iterator[None]:
        spent, outer = self._kernel
        if outer is not None:
            yield
            return
        self._kernel = (spent, start := time.monotonic())
        self._changed()
        try:
            yield
        finally:
            self._kernel = (spent + time.monotonic() - start, None)
            self._changed()

    @property
    def kernel_spent(self) -> float:
        return self._kernel[0]

    @contextmanager
    def apart(self, spent: float = 0.0) -> Iterator[None]:
        """The kernel's time starts again at `spent`, and what passes inside is then forgotten."""
        outer, self._kernel = self._kernel, (spent, None)
        try:
            yield
        finally:
            self._kernel = outer
            self._changed()

    @contextmanager
    def reference(self) -> Iterator[None]:
        """Inside `loading.blaming`, a crash is laid at that function's door too."""
        function, outer = loading.BLAMED.get(), self._reference
        self._reference = (time.monotonic(), str(function) if function else None)
        self._changed()
        try:
            yield
        finally:
            self._reference = outer
            self._changed()

    def _changed(self) -> None:
        now = time.monotonic()
        self._report(Activity(self.doing, self._done, *self._kernel, *self._reference, now))
