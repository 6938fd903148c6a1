"""A kernel's code on one device: its guard bands, and binding it to tensors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

import numpy as np

from kernel_ledger.backends import base, loop_flag
from kernel_ledger.backends.base import (
    Bands,
    Bytes,
    Remark,
    Span,
    Tensor,
    UnlaunchableError,
    round_up,
)
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.layout import check_dtype, check_size
from kernel_ledger.backends.loop_cap import caps_loops
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.pieces import doublings
from kernel_ledger.backends.vulkan import VulkanOptions, patches
from kernel_ledger.backends.vulkan.arguments import Call, Slot, match
from kernel_ledger.backends.vulkan.pipeline import STORAGE, UNIFORM, Pipeline, Recipe
from kernel_ledger.backends.vulkan.queue import Buffer, Queue, Range
from kernel_ledger.backends.vulkan.run import BoundStep, Descriptor, Run
from kernel_ledger.backends.vulkan.shaders import Builder
from kernel_ledger.core.problems import CheckError, unknown

BAND = 4096  # a multiple of every alignment that a device may ask of a binding
_PIPELINES = 64


class Program:
    def __init__(self, queue: Queue, root: Path, code: Code) -> None:
        self._queue = queue
        self._limits = queue.adapter.limits
        self._builder = Builder(root, code)
        self._subgroup_size = VulkanOptions.of(code).subgroup_size
        self._pipeline = lru_cache(_PIPELINES)(partial(Pipeline, queue))
        self._latest: tuple[Sequence[Dispatch], list[Call]] = ((), [])
        self._flag: loop_flag.LoopFlag | None = None  # once a step has a probe

    def bands(self, steps: Sequence[Dispatch], tensor: str) -> Bands:
        slots = [s for call in self._calls(steps) for s in call.slots if s.content == tensor]
        types = [block.content for slot in slots for block in slot.blocks]
        # A shader that keeps a narrow dtype in 32-bit words has to write whole ones.
        words = any(type_.item.name in ("u32", "i32") for type_ in types)
        after = round_up(max([BAND, *(type_.size for type_ in types)]), 4)
        return Bands(BAND, 0 if any(s.measured for s in slots) else after, 4 if words else 1)

    def allocate(self, size: int) -> Buffer:
        return self._queue.allocate(size)

    def bind(self, steps: Sequence[Dispatch], tensors: Mapping[str, Tensor]) -> Run:
        calls = list(zip(steps, self._calls(steps), strict=True))

        def bound(patched: bool) -> list[BoundStep]:
            return [self._bind(c, s.grid, tensors, patched) for s, c in calls if 0 not in s.grid]

        return Run(self._queue, bound(True), partial(bound, False))

    def read(self, buffers: Sequence[base.Buffer]) -> list[Bytes]:
        """Raises `LoopCapError` if a launch since the last read was cut short."""
        return self._read([(own, 0, own.size) for own in cast("Sequence[Buffer]", buffers)])

    @property
    def most_bytes(self) -> float:
        return int(self._limits.maxStorageBufferRange)

    def repeat(self, buffer: base.Buffer, start: int, size: int, block: Bytes) -> None:
        own = cast(Buffer, buffer)
        self._queue.write(own, start, block)
        for place, count in doublings(start, size, block.size):
            self._queue.copy(own, start, own, place, count)

    def pieces(self, buffer: base.Buffer, starts: Sequence[int], size: int) -> Bytes:
        return np.stack(self._read([(cast(Buffer, buffer), start, size) for start in starts]))

    def close(self) -> None:
        self._pipeline.cache_clear()
        if self._flag:
            self._flag.buffer.free()
        self._flag = None
        self._queue.trim()

    def opened(self) -> frozenset[str]:
        return self._builder.opened()

    def warnings(self) -> Sequence[Remark]:
        return self._builder.warnings()

    def compiled(self, spans: Iterable[Span]) -> set[Span]:
        return self._builder.compiled(spans)

    def _read(self, ranges: Sequence[Range]) -> list[Bytes]:
        if self._flag is None:
            return self._queue.read(ranges)
        flag = cast(Buffer, self._flag.buffer), 0, loop_flag.SIZE
        return self._flag.checked(self._queue.read([*ranges, flag]))

    def _calls(self, steps: Sequence[Dispatch]) -> list[Call]:
        """A case asks this once for each tensor."""
        known, calls = self._latest
        if len(known) != len(steps) or any(a is not b for a, b in zip(known, steps, strict=True)):
            calls = [match(self._builder, step) for step in steps]
            self._latest = tuple(steps), calls
        return calls

    def _bind(
        self, call: Call, grid: tuple[int, int, int], tensors: Mapping[str, Tensor], patched: bool
    ) -> BoundStep:
        module, named = call.shader.module, [s for s in call.slots if isinstance(s.content, str)]
        given = {slot.place: _tensor(slot, tensors) for slot in named}
        banded = all(tensor.offset >= BAND for tensor in given.values())
        lead = BAND if patched and banded else 0
        if lead and not patches.can_shift(module):
            raise CheckError(
                f"{call.shader.source} gives one type to a storage block and to another kind of "
                "block, so no guard band can lie before it; give each a type of its own"
            )

        kinds = {slot.place: UNIFORM if slot.is_uniform else STORAGE for slot in call.slots}
        capped = patched and caps_loops(self._queue.adapter.device)
        room = len(kinds) < self._limits.maxPerStageDescriptorStorageBuffers
        probe = None
        if capped and room and module.entries[call.entry].loops:
            probe = patches.spare_place({block.place for block in call.shader.declared.blocks})
            kinds[probe] = STORAGE
        recipe = Recipe(
            call.shader,
            call.entry,
            call.constants,
            tuple(kinds.items()),
            len(call.push),
            self._subgroup_size,
            lead,
            probe,
        )
        pipeline = self._pipeline(recipe)

        most = list(self._limits.maxComputeWorkGroupCount)
        if any(count > limit for count, limit in zip(grid, most, strict=True)):
            raise UnlaunchableError(f"the grid is {list(grid)}, and this device allows {most}")
        descriptors = {s.place: self._of_tensor(s, given[s.place], lead) for s in named}
        for slot in call.slots:
            if isinstance(slot.content, bytes):
                descriptors[slot.place] = self._of_scalars(slot, slot.content, lead)
        if probe:
            descriptors[probe] = self._of_the_probe()
        return BoundStep(self._queue, pipeline, descriptors, call.push, grid)

    def _of_tensor(self, slot: Slot, tensor: Tensor, lead: int) -> Descriptor:
        limits, buffer, block = self._limits, cast(Buffer, tensor.buffer), slot.blocks[0]
        if slot.is_uniform:
            kind, limit, lead = UNIFORM, limits.maxUniformBufferRange, 0
            step = limits.minUniformBufferOffsetAlignment
        else:
            kind, limit = STORAGE, limits.maxStorageBufferRange
            step = limits.minStorageBufferOffsetAlignment
        size, room = math.prod(tensor.shape) * tensor.dtype.size, buffer.size - tensor.offset
        widest = max(slot.blocks, key=lambda one: (one.type.runtime_sized, one.type.size))
        check_size(widest.name, widest.content, str(slot.content), size, room)
        if tensor.offset % step:
            raise UnlaunchableError(f"{block.name} can't start off a multiple of {step} bytes")
        if lead + (needed := room if slot.measured else room - BAND) > limit:
            raise UnlaunchableError(
                f"{block.name} takes {needed:,} bytes, and this device binds at most {limit:,}"
            )
        if slot.measured and 0 < room - size < 4:
            room = max(size, 1)  # `length()` is not to count what rounds the buffer up.
        return Descriptor(kind, buffer, tensor.offset - lead, min(lead + room, limit))

    def _of_scalars(self, slot: Slot, data: bytes, lead: int) -> Descriptor:
        kind, data = (UNIFORM, data) if slot.is_uniform else (STORAGE, bytes(lead) + data)
        # A driver may fetch a uniform block in whole vectors.
        data = data.ljust(round_up(len(data), 16), b"\0") if slot.is_uniform else data
        buffer = self._queue.allocate(len(data))
        return Descriptor(kind, buffer, 0, len(data), np.frombuffer(data, np.uint8))

    def _of_the_probe(self) -> Descriptor:
        if self._flag is None:
            self._flag = loop_flag.LoopFlag(self._queue.allocate(loop_flag.SIZE))
        return Descriptor(STORAGE, cast(Buffer, self._flag.buffer), 0, loop_flag.SIZE)


def _tensor(slot: Slot, tensors: Mapping[str, Tensor]) -> Tensor:
    name = str(slot.content)
    if name not in tensors:
        raise CheckError(f"`args`: {unknown('tensor', name, tensors)}")
    # Blocks that lie over each other see the same bytes as several types.
    if not any(block.type.takes(tensors[name].dtype) for block in slot.blocks):
        check_dtype(slot.blocks[0].name, slot.blocks[0].content, name, tensors[name].dtype)
    return tensors[name]
