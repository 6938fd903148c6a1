"""Shader modules and pipelines, with the compiler's errors put back at their original lines."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import wgpu

from kernel_ledger.backends.base import KernelError, UnlaunchableError
from kernel_ledger.backends.wgpu import loop_probe
from kernel_ledger.backends.wgpu.reflection import Binding, Module
from kernel_ledger.backends.wgpu.source import ShaderText
from kernel_ledger.backends.wgpu.syntax import ReadError, check_depth, without_comments
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.problems import CheckError

CACHED = 64  # modules or pipelines of one kernel; `defines` may differ in every case

_ENABLE = re.compile(r"\benable\s([\w\s,]+);")
_FEATURES = {"f16": {"shader-f16"}, "subgroups": {"subgroup", "subgroups"}}
_UNKNOWN_RULE = re.compile(r"(?<!@)\bdiagnostic\s*\(\s*\w+\s*,\s*subgroup_uniformity\s*\)\s*;")


@dataclass(frozen=True)
class Pipeline:
    handle: Any
    group_layouts: Sequence[Any]


class Shader:
    """One text, compiled."""

    def __init__(self, gpu: Any, source: ShaderText) -> None:
        self._gpu = gpu
        self.source = source
        with source.blamed():
            self._text = _for_naga(without_comments(source.text), gpu.features)
            check_depth(self._text)
            # The compiler goes first, since its word on bad syntax is the better one.
            self._handles = {self._text: self._compile(self._text)}
            self.module = Module(source.text)
        self.pipeline = lru_cache(CACHED)(self._pipeline)

    def _compile(self, text: str) -> Any:
        with self._reported():
            # The line comment keeps wgpu from taking a text that starts with `#version` for GLSL.
            return self._gpu.create_shader_module(code=f"{text}\n// @compute")

    def _pipeline(
        self,
        entry: str,
        bindings: tuple[Binding, ...],
        overrides: tuple[tuple[str, Number], ...],
        probe: Binding | None,
    ) -> Pipeline:
        _check_workgroup(self.module, entry, dict(overrides), self._gpu.limits)
        _check_bindings(bindings, self._gpu.limits)
        declared = self.module.bindings
        opened = frozenset(b.name for b in bindings if b.writable != declared[b.name].writable)
        text = _made_writable(self._text, opened) if opened else self._text
        if probe:
            text, bindings = loop_probe.probed(text, self.module, entry, probe), (*bindings, probe)
        if text not in self._handles:
            self._handles[text] = self._compile(text)
        constants = {self.module.override_key(name): value for name, value in overrides}
        with self._reported(self.module.declared[entry].line):
            groups = range(max((b.group + 1 for b in bindings), default=0))
            layouts = [self._layout([b for b in bindings if b.group == g]) for g in groups]
            handle = self._gpu.create_compute_pipeline(
                layout=self._gpu.create_pipeline_layout(bind_group_layouts=layouts),
                compute={
                    "module": self._handles[text],
                    "entry_point": entry,
                    "constants": constants,
                },
            )
        return Pipeline(handle, layouts)

    def _layout(self, bindings: Sequence[Binding]) -> Any:
        def entry(binding: Binding) -> dict[str, object]:
            read_only = binding.space == "storage" and not binding.writable
            return {
                "binding": binding.index,
                "visibility": wgpu.ShaderStage.COMPUTE,
                "buffer": {"type": "read-only-storage" if read_only else binding.space},
            }

        return self._gpu.create_bind_group_layout(entries=[entry(b) for b in bindings])

    @contextmanager
    def _reported(self, line: int | None = None) -> Iterator[None]:
        try:
            yield
        except wgpu.GPUError as error:
            message, found = tidy(error.message)
            if 'found "#"' in message:
                message += "; for C directives, add `preprocess: c` to the contract"
            elif re.search(r"in scope for identifier: `[A-Z][A-Z\d_]*`", message):
                message += "; if it is a macro, see the contract's `defines` and `preprocess`"
            raise KernelError(message, *self.source.place(found or line)) from None


def tidy(report: str) -> tuple[str, int | None]:
    """wgpu's report as one line, and the line of the text that it points at."""
    said: list[str] = []
    shown = marked = None
    for row in report.splitlines():
        if numbered := re.match(r"\s*(\d+) │", row):
            shown = int(numbered[1])
        elif label := re.match(r"[\s│╭╰─·]*[│╰][\s│╭╰─]*(\^+)?[\s^│]*(.*)", row):
            # A frame round the whole function says less than a mark inside it.
            if label[1] and "╰" not in row and "╭" not in row:
                marked = shown
            if label[1] and "naga::" not in label[2]:
                said.append(label[2])
        elif not re.match(r"\s*(Validation Error$|Caused by:|In wgpu|┌─|·|= note:)", row):
            said.append(re.sub(r"^\s*(= |Shader ('' parsing|validation) error: )?", "", row))
    parts = [re.sub(r" \[\d+\]", "", part.strip()) for part in dict.fromkeys(said) if part.strip()]
    kept = [part for i, part in enumerate(parts) if not any(part in p for p in parts[:i])]
    first = re.search(r"┌─ \w*:(\d+):", report)
    if first and ("parsing error" in report or not marked):
        marked = int(first[1])
    return ": ".join(kept)[:600], marked


def _for_naga(text: str, features: set[str]) -> str:
    """naga has subgroups, but refuses the directives that the standard asks for with them."""

    def enable(directive: re.Match[str]) -> str:
        names = re.findall(r"\w+", directive[1])
        for name in names:
            if name in _FEATURES and _FEATURES[name].isdisjoint(features):
                message = f"the source has `enable {name};`, and this device lacks that feature"
                raise CheckError(message, fault="runner")
        kept = "".join(f"enable {name};" for name in names if name != "subgroups")
        return kept + _line_ends(directive)

    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ReadError("holds a NUL character; WGSL is text in UTF-8", line)
    return _UNKNOWN_RULE.sub(_line_ends, _ENABLE.sub(enable, text))


def _made_writable(text: str, names: frozenset[str]) -> str:
    declared = re.compile(rf"\bvar\s*<[^<>]*>\s*({'|'.join(names)})\b")
    return declared.sub(lambda m: f"var<storage, read_write>{_line_ends(m)} {m[1]}", text)


def _line_ends(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _check_workgroup(
    module: Module, entry: str, overrides: Mapping[str, Number], limits: Mapping[str, int]
) -> None:
    """wgpu lets through sizes that come from overrides, and any amount of memory."""
    if size := module.workgroup_size(entry, overrides):
        shape = " × ".join(map(str, size))
        if min(size) < 1:
            raise CheckError(f"the workgroup size of {entry} comes to {shape}; check `defines`")
        most = [limits[f"max-compute-workgroup-size-{axis}"] for axis in "xyz"]
        total = limits["max-compute-invocations-per-workgroup"]
        if math.prod(size) > total or any(s > m for s, m in zip(size, most, strict=True)):
            raise UnlaunchableError(
                f"the workgroup size of {entry} is {shape}, and this device allows "
                f"{' × '.join(map(str, most))}, with {total} invocations in all"
            )
    used = module.workgroup_bytes(entry, overrides)
    if used > (limit := limits["max-compute-workgroup-storage-size"]):
        raise UnlaunchableError(
            f"{entry} uses {used:,} bytes of workgroup memory, and this device has {limit:,}"
        )


def _check_bindings(bindings: Sequence[Binding], limits: Mapping[str, int]) -> None:
    needs = {
        "max-bind-groups": max((b.group + 1 for b in bindings), default=0),
        "max-storage-buffers-per-shader-stage": sum(b.space == "storage" for b in bindings),
        "max-uniform-buffers-per-shader-stage": sum(b.space == "uniform" for b in bindings),
    }
    for name, needed in needs.items():
        if needed > limits[name]:
            raise UnlaunchableError(f"this device's {name} is {limits[name]}; {needed} are needed")
