"""A kernel's code on one device: its guard bands, and binding it to tensors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import wgpu

from kernel_ledger.backends import base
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
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.steps import step_code
from kernel_ledger.backends.wgpu import pieces
from kernel_ledger.backends.wgpu.arguments import Call, Slot, match
from kernel_ledger.backends.wgpu.compiler import CACHED, Shader
from kernel_ledger.backends.wgpu.loop_flag import FlaggedReadback, LoopFlag
from kernel_ledger.backends.wgpu.loop_probe import spare_binding
from kernel_ledger.backends.wgpu.queue import Buffer, Queue, Readback, launching
from kernel_ledger.backends.wgpu.reflection import Binding
from kernel_ledger.backends.wgpu.run import BoundStep, Run
from kernel_ledger.backends.wgpu.shaders import Template
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.problems import CheckError, unknown

BAND = 4096
_WORD = 4  # WGSL stores nothing smaller than f16, and sizes its bindings in words
_SCALARS = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST


class Program:
    def __init__(self, queue: Queue, root: Path, code: Code, caps_loops: bool) -> None:
        self._queue = queue
        self._root = root
        self._code = code
        self._flag = LoopFlag(queue) if caps_loops else None
        self._templates: dict[tuple[int, ...], Template] = {}  # by a step's sources
        self._by_text: dict[str, Shader] = {}
        self._shader = lru_cache(CACHED, typed=True)(self._compile)
        self._latest: tuple[Sequence[Dispatch], list[tuple[Shader, Call]]] = ((), [])

    def check(self, steps: Sequence[Dispatch]) -> list[tuple[Shader, Call]]:
        """Compile each step, and match its arguments. A case asks this once for each tensor."""
        known, calls = self._latest
        if len(known) != len(steps) or any(a is not b for a, b in zip(known, steps, strict=True)):
            calls = [self._call(step) for step in steps]
            self._latest = tuple(steps), calls
        return calls

    def bands(self, steps: Sequence[Dispatch], tensor: str) -> Bands:
        """An index can't be negative, and so nothing before a binding can be reached."""
        after = 0
        for _, call in self.check(steps):
            for slot in call.slots:
                if slot.content != tensor:
                    continue
                if not slot.type.runtime_sized:
                    # Nothing past its end can be reached, but a shorter tensor has to fill it.
                    after = max(after, slot.type.size)
                elif slot.binding.name in call.entry.measured:
                    return Bands(0, 0, _WORD)
                else:
                    after = max(after, BAND, slot.type.size)
        return Bands(0, round_up(after or BAND, _WORD), _WORD)

    def allocate(self, size: int) -> Buffer:
        return Buffer(self._queue, size)

    def bind(self, steps: Sequence[Dispatch], tensors: Mapping[str, Tensor]) -> Run:
        calls = list(zip(steps, self.check(steps), strict=True))

        def bound(flag: LoopFlag | None) -> list[BoundStep]:
            return [
                self._bind(shader, call, step.grid, tensors, flag)
                for step, (shader, call) in calls
                if 0 not in step.grid
            ]

        return Run(self._queue, bound(self._flag), partial(bound, None))

    def read(self, buffers: Sequence[base.Buffer]) -> list[Bytes]:
        """Raises `LoopCapError` if a launch since the last read was cut short."""
        handles = [cast(Buffer, buffer).handle for buffer in buffers]
        if self._flag:
            return self._flag.checked(self._queue.read([*handles, self._flag.handle]))
        return self._queue.read(handles)

    @property
    def most_bytes(self) -> float:
        return int(self._queue.gpu.limits["max-storage-buffer-binding-size"])

    def repeat(self, buffer: base.Buffer, start: int, size: int, block: Bytes) -> None:
        pieces.repeat(self._queue, cast(Buffer, buffer), start, size, block)

    def pieces(self, buffer: base.Buffer, starts: Sequence[int], size: int) -> Bytes:
        return pieces.read(self._queue, cast(Buffer, buffer), starts, size)

    def readback(self, buffers: Sequence[base.Buffer]) -> Readback:
        """For a caller that reads the same buffers again and again, and needs no copy."""
        handles = [cast(Buffer, buffer).handle for buffer in buffers]
        if self._flag:
            return FlaggedReadback(self._queue, handles, self._flag)
        return Readback(self._queue, handles)

    def close(self) -> None:
        for shader in self._by_text.values():
            shader.pipeline.cache_clear()
        self._by_text.clear()
        self._shader.cache_clear()
        self._latest = ((), [])
        self._queue.trim()

    def opened(self) -> frozenset[str]:
        return frozenset()  # This process reads them all.

    def warnings(self) -> Sequence[Remark]:
        return list({remark: None for one in self._templates.values() for remark in one.warnings})

    def compiled(self, spans: Iterable[Span]) -> set[Span]:
        return {span for span in spans if any(one.took(span) for one in self._templates.values())}

    def _call(self, step: Dispatch) -> tuple[Shader, Call]:
        if step.sources not in self._templates:
            code = step_code(self._code, step.sources)
            self._templates[step.sources] = Template(self._root, code)
        template = self._templates[step.sources]
        preprocessed = template.preprocessed
        shader = self._shader(template, **(step.defines if preprocessed else {}))
        with shader.source.blamed():
            return shader, match(shader.module, step, preprocessed=preprocessed)

    def _compile(self, template: Template, /, **defines: Number | str) -> Shader:
        source = template.render(defines)
        if source.text not in self._by_text:
            if len(self._by_text) >= CACHED:
                self._by_text.pop(next(iter(self._by_text))).pipeline.cache_clear()
            self._by_text[source.text] = Shader(self._queue.gpu, source)
        return self._by_text[source.text]

    def _bind(
        self,
        shader: Shader,
        call: Call,
        grid: tuple[int, int, int],
        tensors: Mapping[str, Tensor],
        flag: LoopFlag | None,
    ) -> BoundStep:
        gpu = self._queue.gpu
        if max(grid) > (limit := gpu.limits["max-compute-workgroups-per-dimension"]):
            shape = " × ".join(map(str, grid))
            raise UnlaunchableError(f"the grid is {shape}, and this device allows {limit:,} a side")
        placed = [(slot, self._resource(slot, tensors)) for slot in call.slots]
        bindings, overrides = _access(placed), tuple(call.overrides.items())
        watched = flag and call.entry.loops
        probe = spare_binding(shader.module, bindings, gpu.limits) if watched else None
        pipeline = shader.pipeline(call.entry.name, bindings, overrides, probe)
        entries: list[list[object]] = [[] for _ in pipeline.group_layouts]
        if flag and probe:
            entries[probe.group].append({"binding": probe.index, "resource": flag.resource})
        for slot, resource in placed:
            entries[slot.binding.group].append(
                {"binding": slot.binding.index, "resource": resource}
            )
        with launching():
            groups = [
                gpu.create_bind_group(layout=layout, entries=own)
                for layout, own in zip(pipeline.group_layouts, entries, strict=True)
            ]
        resets = [
            (resource["buffer"], slot.content)
            for slot, resource in placed
            if isinstance(slot.content, bytes) and slot.binding.writable
        ]
        size = sum(resource["size"] for _, resource in placed)
        return BoundStep(pipeline.handle, groups, grid, size, resets)

    def _resource(self, slot: Slot, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        if isinstance(slot.content, bytes):
            handle = self._queue.create(len(slot.content), _SCALARS)
            self._queue.write(handle, slot.content)
            return {"buffer": handle, "offset": 0, "size": len(slot.content)}
        if slot.content not in tensors:
            raise CheckError(f"`args`: {unknown('tensor', slot.content, tensors)}")
        tensor = tensors[slot.content]
        check_dtype(slot.binding.name, slot.type, slot.content, tensor.dtype)
        buffer = cast(Buffer, tensor.buffer)
        limit = self._queue.gpu.limits[f"max-{slot.binding.space}-buffer-binding-size"]
        size = _binding_size(slot, tensor, buffer.size - tensor.offset, limit)
        return {"buffer": buffer.handle, "offset": tensor.offset, "size": size}


def _binding_size(slot: Slot, tensor: Tensor, room: int, limit: int) -> int:
    size, declared = math.prod(tensor.shape) * tensor.dtype.size, slot.type
    check_size(slot.binding.name, declared, str(slot.content), size, room)
    if max(size, declared.size) > limit:
        raise UnlaunchableError(
            f"{slot.binding.name} takes {max(size, declared.size):,} bytes, "
            f"and this device binds at most {limit:,}"
        )
    return min(room, limit - limit % _WORD)


def _access(placed: Sequence[tuple[Slot, dict[str, Any]]]) -> tuple[Binding, ...]:
    """wgpu lets two bindings share a buffer that is written only if both are writable."""
    written = {
        resource["buffer"]: slot.binding for slot, resource in placed if slot.binding.writable
    }
    bindings = []
    for slot, resource in placed:
        binding, writer = slot.binding, written.get(resource["buffer"])
        if writer and binding.space == "uniform":
            raise CheckError(
                f"the uniform {binding.name} can't share a buffer with {writer.name}, "
                "which is written; remove `inplace`"
            )
        bindings.append(replace(binding, writable=True) if writer else binding)
    return tuple(bindings)
