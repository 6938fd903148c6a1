"""A launch that is bound to its buffers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import wgpu

from kernel_ledger.backends.wgpu.queue import Queue, launching
from kernel_ledger.core.problems import CheckError

# From this many bytes on, a launch starts at once, so that the host can work while it runs.
_LARGE = 2**20


@dataclass(frozen=True)
class BoundStep:
    pipeline: Any
    groups: Sequence[Any]
    grid: tuple[int, int, int]
    bytes_bound: int
    resets: Sequence[tuple[Any, bytes]]  # scalars that the kernel may overwrite, such as a counter


class Run:
    def __init__(
        self,
        queue: Queue,
        steps: Sequence[BoundStep],
        unprobed: Callable[[], Sequence[BoundStep]],
    ) -> None:
        """`unprobed` binds the same steps with no loop probe, whose time is not the kernel's."""
        self._queue = queue
        self._steps = steps
        self._unprobed = cache(unprobed)

    def __call__(self) -> None:
        self._record(self._steps, None)
        if any(step.bytes_bound >= _LARGE for step in self._steps):
            self._queue.submit()

    def seconds(self) -> float:
        queries, ticks = self._timer
        self._record(
            self._unprobed(),
            {
                "query_set": queries,
                "beginning_of_pass_write_index": 0,
                "end_of_pass_write_index": 1,
            },
        )
        self._queue.encoder.resolve_query_set(queries, 0, 2, ticks, 0)
        start, end = self._queue.read([ticks])[0].view(np.uint64).tolist()
        return float(end - start) * self._queue.tick_seconds

    @cached_property
    def _timer(self) -> tuple[Any, Any]:
        gpu = self._queue.gpu
        if "timestamp-query" not in gpu.features:
            message = "this device has no timestamp queries, so it can't time a launch"
            raise CheckError(message, fault="runner")
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        return gpu.create_query_set(type="timestamp", count=2), self._queue.create(16, usage)

    def _record(self, steps: Sequence[BoundStep], timestamps: dict[str, object] | None) -> None:
        for step in steps:
            for handle, data in step.resets:
                self._queue.write(handle, data)
        with launching():
            compute = self._queue.encoder.begin_compute_pass(timestamp_writes=timestamps)
            for step in steps:
                compute.set_pipeline(step.pipeline)
                for index, group in enumerate(step.groups):
                    compute.set_bind_group(index, group)
                compute.dispatch_workgroups(*step.grid)
            compute.end()
