"""A launch that is bound to its buffers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import vulkan as vk

from kernel_ledger.backends.base import Bytes
from kernel_ledger.backends.vulkan.pipeline import COMPUTE, Pipeline
from kernel_ledger.backends.vulkan.queue import Buffer, Queue, launching
from kernel_ledger.backends.vulkan.reflection import Place
from kernel_ledger.core.problems import CheckError

_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE


@dataclass(frozen=True)
class Descriptor:
    kind: int
    buffer: Buffer
    offset: int
    size: int
    scalars: Bytes | None = None  # what fills it at each launch, if the buffer is the step's own


class BoundStep:
    def __init__(
        self,
        queue: Queue,
        pipeline: Pipeline,
        descriptors: Mapping[Place, Descriptor],
        push: bytes,
        grid: tuple[int, int, int],
    ) -> None:
        self._queue = queue
        self._pipeline = pipeline
        self._own = [one for one in descriptors.values() if one.scalars is not None]
        self._push = vk.ffi.from_buffer(push)
        self._grid = grid
        self._pool = None
        with launching():
            self._sets = self._describe(descriptors) if descriptors else []

    def __del__(self) -> None:
        if self._pool is not None:
            self._queue.retire(vk.vkDestroyDescriptorPool, self._pool)
        for descriptor in self._own:
            descriptor.buffer.free()

    def fill(self) -> None:
        """The kernel may have overwritten its scalars, such as a counter."""
        for descriptor in self._own:
            assert descriptor.scalars is not None
            descriptor.buffer.write(descriptor.scalars)

    def record(self) -> None:
        commands, layout, sets = self._queue.commands(), self._pipeline.layout, self._sets
        vk.vkCmdBindPipeline(commands, _POINT, self._pipeline.handle)
        if sets:
            vk.vkCmdBindDescriptorSets(commands, _POINT, layout, 0, len(sets), sets, 0, None)
        if size := len(self._push):
            vk.vkCmdPushConstants(commands, layout, COMPUTE, 0, size, self._push)
        vk.vkCmdDispatch(commands, *self._grid)

    def _describe(self, descriptors: Mapping[Place, Descriptor]) -> list[Any]:
        device, layouts = self._queue.device, self._pipeline.set_layouts
        counts = Counter(descriptor.kind for descriptor in descriptors.values())
        sizes = [vk.VkDescriptorPoolSize(kind, count) for kind, count in counts.items()]
        pool = vk.VkDescriptorPoolCreateInfo(maxSets=len(layouts), pPoolSizes=sizes)
        self._pool = vk.vkCreateDescriptorPool(device, pool, None)
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=self._pool, pSetLayouts=layouts)
        sets = list(vk.vkAllocateDescriptorSets(device, wanted))
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=sets[group],
                dstBinding=index,
                descriptorType=one.kind,
                pBufferInfo=[vk.VkDescriptorBufferInfo(one.buffer.handle, one.offset, one.size)],
            )
            for (group, index), one in descriptors.items()
        ]
        vk.vkUpdateDescriptorSets(device, len(writes), writes, 0, None)
        return sets


class Run:
    def __init__(
        self, queue: Queue, steps: Sequence[BoundStep], unpatched: Callable[[], Sequence[BoundStep]]
    ) -> None:
        """`unpatched` binds the same steps exactly as they ship, to be timed."""
        self._queue = queue
        self._steps = steps
        self._unpatched = cache(unpatched)

    def __call__(self) -> None:
        for step in self._steps:
            step.fill()
            step.record()

    def seconds(self) -> float:
        queue, steps = self._queue, self._unpatched()
        if not queue.timestamp_bits:
            message = "this device has no timestamp queries, so it can't time a launch"
            raise CheckError(message, fault="runner")
        for step in steps:
            step.fill()
        queue.finish()
        ticks, after_all = vk.ffi.new("uint64_t[2]"), vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
        wanted = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
        with launching():
            pool = vk.vkCreateQueryPool(queue.device, wanted, None)
            commands = queue.commands()
            vk.vkCmdResetQueryPool(commands, pool, 0, 2)
            vk.vkCmdWriteTimestamp(commands, after_all, pool, 0)
            for step in steps:
                step.record()
            vk.vkCmdWriteTimestamp(commands, after_all, pool, 1)
            queue.finish()
            how = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
            vk.vkGetQueryPoolResults(queue.device, pool, 0, 2, 16, ticks, 8, how)
        queue.retire(vk.vkDestroyQueryPool, pool)
        elapsed = (ticks[1] - ticks[0]) % 2**queue.timestamp_bits
        return float(elapsed * queue.adapter.limits.timestampPeriod) * 1e-9
