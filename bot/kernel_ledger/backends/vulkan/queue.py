"""An open device's buffers, and the order in which writes, launches and reads reach it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import vulkan as vk

from kernel_ledger.backends.base import (
    Bytes,
    KernelError,
    NoDeviceError,
    UnlaunchableError,
    round_up,
)
from kernel_ledger.backends.vulkan.adapters import Adapter

_STAGING = 2**25  # bytes; anything larger crosses in pieces
_COPIED = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_BOUND = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
_ON_THE_DEVICE = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_MAPPED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_STAGES = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_WRITES = vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT
_READS = (
    vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_UNIFORM_READ_BIT | vk.VK_ACCESS_TRANSFER_READ_BIT
)
_FOREVER = 2**64 - 1  # The worker's time limit ends a launch that hangs.


class Buffer:
    def __init__(self, queue: Queue, size: int, handle: Any, memory: Any) -> None:
        self._queue = queue
        self.size = size
        self.handle = handle
        self.memory = memory

    def write(self, data: Bytes) -> None:
        if data.nbytes != self.size:
            raise ValueError(f"{data.nbytes} bytes can't fill a buffer of {self.size}")
        self._queue.write(self, 0, data)

    def free(self) -> None:
        handle, self.handle = self.handle, None
        if handle is not None:
            self._queue.retire(vk.vkDestroyBuffer, handle)
            self._queue.retire(vk.vkFreeMemory, self.memory)


Range = tuple[Buffer, int, int]  # with a start and a size, in bytes


class Queue:
    """Commands are recorded and held back, so that they share a submission with the next read."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle)
        computing = [i for i, f in enumerate(families) if f.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]
        self.timestamp_bits: int = families[computing[0]].timestampValidBits
        self._memories = vk.vkGetPhysicalDeviceMemoryProperties(adapter.handle)
        self._recording = False
        self._staged = 0
        self._arriving: list[tuple[Bytes, Bytes]] = []  # where in the staging buffer, and where to
        self._retired: list[tuple[Callable[..., None], Any]] = []
        try:
            self._open(computing[0])
        except (vk.VkError, UnlaunchableError) as error:
            raise NoDeviceError(f"{adapter.device.name} can't be opened: {error!r}") from None

    def allocate(self, size: int) -> Buffer:
        if size > (limit := self.adapter.largest_buffer):
            raise UnlaunchableError(f"a buffer of {size:,} bytes is past the limit of {limit:,}")
        if self._retired and size > _STAGING:
            self.finish()
        return self._create(size, _COPIED | _BOUND, [_ON_THE_DEVICE])

    def commands(self) -> Any:
        """The command buffer, with a barrier after all that it holds."""
        if not self._recording:
            with launching():
                vk.vkBeginCommandBuffer(self._commands, self._once)
            self._recording = True
        self._barrier(_STAGES, self._between)
        return self._commands

    def write(self, buffer: Buffer, start: int, data: Bytes) -> None:
        for done in range(0, data.size, _STAGING):
            piece = data.reshape(-1)[done : done + _STAGING]
            place = self._stage(piece.size)
            self._mapped[place : place + piece.size] = piece
            self.copy(self._staging, place, buffer, start + done, piece.size)

    def copy(self, source: Buffer, start: int, target: Buffer, place: int, size: int) -> None:
        region = vk.VkBufferCopy(srcOffset=start, dstOffset=place, size=size)
        vk.vkCmdCopyBuffer(self.commands(), source.handle, target.handle, 1, region)

    def read(self, ranges: Sequence[Range]) -> list[Bytes]:
        images = [np.empty(size, np.uint8) for _, _, size in ranges]
        for (buffer, start, size), image in zip(ranges, images, strict=True):
            for done in range(0, size, _STAGING):
                piece = image[done : done + _STAGING]
                place = self._stage(piece.size)
                self.copy(buffer, start + done, self._staging, place, piece.size)
                self._arriving.append((self._mapped[place : place + piece.size], piece))
        self.finish()
        return images

    def retire(self, destroy: Callable[..., None], handle: Any) -> None:
        """Destroy an object once the commands that may name it have run."""
        self._retired.append((destroy, handle))

    def finish(self) -> None:
        """Run all that is recorded, and wait for it."""
        recording, self._recording = self._recording, False
        arriving, self._arriving, self._staged = self._arriving, [], 0
        if recording:
            with launching():
                self._barrier(vk.VK_PIPELINE_STAGE_HOST_BIT, self._to_the_host)
                vk.vkEndCommandBuffer(self._commands)
                vk.vkQueueSubmit(self._queue, 1, self._submission, self._fence)
                vk.vkWaitForFences(self.device, 1, [self._fence], vk.VK_TRUE, _FOREVER)
                vk.vkResetFences(self.device, 1, [self._fence])
                vk.vkResetCommandPool(self.device, self._pool, 0)
        for staged, piece in arriving:
            piece[:] = staged
        while self._retired:
            destroy, handle = self._retired.pop(0)
            destroy(self.device, handle, None)

    def trim(self) -> None:
        """A lost device has been reported already, or will be at the next launch."""
        with suppress(KernelError):
            self.finish()

    def _open(self, family: int) -> None:
        adapter = self.adapter
        queues = [
            vk.VkDeviceQueueCreateInfo(
                queueFamilyIndex=family, pQueuePriorities=[1.0], queueCount=1
            )
        ]
        wanted = vk.VkDeviceCreateInfo(
            pNext=adapter.features[0],
            pQueueCreateInfos=queues,
            ppEnabledExtensionNames=adapter.extensions,
        )
        self.device = vk.vkCreateDevice(adapter.handle, wanted, None)
        self._queue = vk.vkGetDeviceQueue(self.device, family, 0)
        self._fence = vk.vkCreateFence(self.device, vk.VkFenceCreateInfo(), None)
        pool = vk.VkCommandPoolCreateInfo(queueFamilyIndex=family)
        self._pool = vk.vkCreateCommandPool(self.device, pool, None)
        one = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        (self._commands,) = vk.vkAllocateCommandBuffers(self.device, one)
        self._once = vk.VkCommandBufferBeginInfo(
            flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
        )
        self._submission = vk.VkSubmitInfo(pCommandBuffers=[self._commands])
        self._between = vk.VkMemoryBarrier(srcAccessMask=_WRITES, dstAccessMask=_WRITES | _READS)
        self._to_the_host = vk.VkMemoryBarrier(
            srcAccessMask=_WRITES, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT
        )
        # Memory that the host does not cache is slow to read.
        kinds = [_MAPPED | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, _MAPPED]
        self._staging = self._create(_STAGING, _COPIED, kinds)
        mapped = vk.vkMapMemory(self.device, self._staging.memory, 0, _STAGING, 0)
        self._mapped = np.frombuffer(mapped, np.uint8)

    def _create(self, size: int, usage: int, kinds: Sequence[int]) -> Buffer:
        """In the first kind of memory that the device has."""
        with launching():
            handle = vk.vkCreateBuffer(
                self.device, vk.VkBufferCreateInfo(size=size, usage=usage), None
            )
            needs, types = (
                vk.vkGetBufferMemoryRequirements(self.device, handle),
                self._memories.memoryTypes,
            )
            index = next(
                index
                for kind in kinds
                for index in range(self._memories.memoryTypeCount)
                if needs.memoryTypeBits >> index & 1 and types[index].propertyFlags & kind == kind
            )
            wanted = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
            try:
                memory = vk.vkAllocateMemory(self.device, wanted, None)
            except (vk.VkErrorOutOfDeviceMemory, vk.VkErrorOutOfHostMemory):
                vk.vkDestroyBuffer(self.device, handle, None)
                raise UnlaunchableError(f"the device has no room for {size:,} bytes") from None
            vk.vkBindBufferMemory(self.device, handle, memory, 0)
        return Buffer(self, size, handle, memory)

    def _stage(self, size: int) -> int:
        """A place in the staging buffer that no recorded command uses."""
        if self._staged + size > _STAGING:
            self.finish()
        place, self._staged = self._staged, round_up(self._staged + size, 256)
        return place

    def _barrier(self, before: int, barrier: Any) -> None:
        vk.vkCmdPipelineBarrier(self._commands, _STAGES, before, 0, 1, barrier, 0, None, 0, None)


@contextmanager
def launching() -> Iterator[None]:
    try:
        yield
    except vk.VkErrorDeviceLost:
        cause = "look for an index far outside a buffer, or a loop that never ends"
        raise KernelError(f"the device was lost during the launch; {cause}") from None
    except vk.VkError as error:
        raise KernelError(f"the launch failed: {type(error).__name__}") from None
