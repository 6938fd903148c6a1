"""From a kernel's keys to how it is built and launched."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any

from kernel_ledger.backends import BACKENDS, backend_for
from kernel_ledger.backends.dispatch import TensorName, Verbatim
from kernel_ledger.backends.model import Backend, Code
from kernel_ledger.contracts.launch import Computed, Scratch, Step, Template
from kernel_ledger.contracts.schema import OPTIONAL, KernelKeys, StepKeys, option_keys
from kernel_ledger.core.dtypes import DTYPES, Number
from kernel_ledger.core.expressions import Expression, parse
from kernel_ledger.core.scope import Scope, known
from kernel_ledger.core.validation import Mistake, at, validate
from kernel_ledger.ops.model import Op

Buffers = Mapping[str, tuple[str, ...]]

_EXAMPLES = {"args": "[x, out, u32(n)]", "grid": "[ceil(n / 256)]", "block": "[256]"}
_TYPED = re.compile(rf"\s*({'|'.join(DTYPES)})\s*\(")
_LAYOUT = re.compile(r"\b(?:stride|offset)\(\s*(\w+)")
_CUT = re.compile(r"\bstride\(\s*\w+$")


def all_sources(keys: KernelKeys) -> list[str]:
    if not any(step.source for step in keys.steps):
        return keys.source
    return list(dict.fromkeys(path for step in keys.steps for path in step.source or keys.source))


def resolve_backend(keys: KernelKeys) -> Backend:
    if not (sources := all_sources(keys)):
        raise Mistake("`source` is missing; name the kernel's file", "source")
    backend = BACKENDS[keys.backend] if keys.backend else backend_for(sources[-1])
    if backend is None:
        *names, last = BACKENDS
        raise Mistake(f"`backend` is missing; add {', '.join(names)} or {last}", "source")
    return backend


def foreign_keys(backend: Backend, own: Collection[str] = ()) -> set[str]:
    """Defaults may hold keys for several back ends. Each kernel takes those of its own."""
    every = set(OPTIONAL).union(*map(_option_names, BACKENDS.values()))
    taken = {*backend.needs, *backend.takes, *_option_names(backend)}
    return every - taken - set(backend.takes_if_own).intersection(own)


def resolve_code(keys: KernelKeys, backend: Backend) -> Code:
    stated = [key for key in _option_names(backend) if key in keys.model_fields_set]
    own = {key: getattr(keys, key) for key in stated}
    options = dict(validate(option_keys(backend), own)) if own else {}
    code = backend.code(all_sources(keys), keys.pythonpath, keys.returns, **options)
    if keys.gradients and not backend.has_autograd(code):
        remedy = "say `arrays: torch`, or for a backward kernel `op: {backward: …}`"
        raise Mistake(f"`gradients` is for a torch function; {remedy}", "gradients")
    return replace(code, gradients=tuple(sorted(set(keys.gradients))))


@cache
def _option_names(backend: Backend) -> list[str]:
    return [field.name for field in fields(backend.options)]


def resolve_scratch(keys: KernelKeys, scope: Scope, taken: Collection[str]) -> dict[str, Scratch]:
    scratch = {}
    for name, spec in sorted(keys.scratch.items()):
        with at("scratch", name):
            if name in taken:
                raise ValueError(f"{name} is already a name in this op; rename it")
            scratch[name] = Scratch(tuple(map(scope.read, spec.shape)), DTYPES[spec.dtype])
    return scratch


def resolve_buffers(keys: KernelKeys, op: Op, taken: Collection[str]) -> Buffers:
    """An output that is written in place goes by its input's name."""
    buffers: dict[str, tuple[str, ...]] = {}
    for name, stated in sorted(keys.buffers.items()):
        with at("buffers", name):
            if name in taken or name in op.tensors:
                raise ValueError(f"{name} is already a name in this op; rename it")
            names = (known("tensor", one, [*op.tensors, *keys.scratch]) for one in stated)
            tensors = tuple(dict.fromkeys(keys.inplace.get(one, one) for one in names))
            if len(tensors) < 2:
                raise ValueError("a buffer is for two tensors or more; list them, or remove it")
            for tensor in set(tensors).intersection(t for some in buffers.values() for t in some):
                raise ValueError(f"{tensor} is in two buffers; keep it in one")
            buffers[name] = tensors
    return buffers


def launch_scope(keys: KernelKeys, op: Op, scope: Scope, scratch: Mapping[str, Scratch]) -> Scope:
    """With `stride()` and `offset()`. A packed tensor's rank is known only once it is made."""
    ranks: dict[str, int | None] = {name: len(one.shape) for name, one in op.tensors.items()}
    ranks |= {name: None for name in packed(keys, op) if name in ranks}
    return replace(scope, ranks=ranks | {name: len(one.shape) for name, one in scratch.items()})


def packed(keys: KernelKeys, op: Op) -> set[str]:
    stated = {name for name, one in keys.inputs.items() if one.encode}
    return stated | {name for name, one in op.tensors.items() if one.encode}


def passed_tensors(steps: Sequence[Step], buffers: Buffers) -> set[str]:
    named = set().union(*(step.tensors for step in steps))
    return {tensor for name in named for tensor in buffers.get(name, (name,))}


def resolve_steps(
    keys: KernelKeys,
    backend: Backend,
    scope: Scope,
    op: Op,
    scratch: Collection[str],
    buffers: Buffers,
) -> tuple[Step, ...]:
    """A step takes the keys that it leaves out from its kernel."""
    reader = _StepReader(backend, scope, [*op.tensors, *scratch, *buffers])
    if not keys.steps:
        return (reader.step(keys),)
    steps, sources = [], all_sources(keys)
    for index, step in enumerate(keys.steps):
        stated = step.model_fields_set
        own = {key: getattr(step, key) for key in stated - foreign_keys(backend, stated)}
        with at("steps", index):
            if not (files := step.source or keys.source):
                raise Mistake("`source` is missing; name this step's file")
            if not keys.backend and (other := backend_for(files[-1])) not in (None, backend):
                message = f"{files[-1]} is for {other}, and {sources[-1]} for {backend}"
                raise Mistake(f"{message}; a kernel's steps share one `backend`", "source")
            places = () if files == sources else tuple(map(sources.index, files))
            steps.append(replace(reader.step(keys.model_copy(update=own)), sources=places))
    return tuple(steps)


class _StepReader:
    def __init__(self, backend: Backend, scope: Scope, tensors: Collection[str]) -> None:
        self.backend = backend
        self.scope = scope
        self.tensors = tensors

    def step(self, keys: StepKeys) -> Step:
        for key in ("args", *self.backend.needs):
            if getattr(keys, key) is None:
                raise Mistake(f"`{key}` is missing; add it, as in {key}: {_EXAMPLES[key]}")
        return Step(
            keys.entry,
            self.argument(keys.args, "args"),
            self.extent(keys.grid, "grid"),
            self.extent(keys.block, "block"),
            self.scope.optional(keys.shared, "shared"),
            {name: self.define(name, value) for name, value in keys.defines.items()},
        )

    def extent(self, axes: list[Number | str] | None, key: str) -> tuple[Expression, ...]:
        with at(key):
            return tuple(map(self.scope.read, axes or ()))

    def define(self, name: str, value: Number | str | None) -> Computed | Verbatim:
        with at("defines", name):
            if not re.fullmatch(r"\w+(\([\w, ]*\))?", name):
                raise ValueError(f"{name!r} is no macro's name; quote a value that holds a comma")
            if isinstance(value, str) and (_TYPED.match(value) or self._names_a_layout(value)):
                return self.scalar(value)
            return Verbatim(1 if value is None else value)

    def _names_a_layout(self, text: str) -> bool:
        """The source may have a macro of its own that is called `offset`."""
        return any(name in self.tensors for name in _LAYOUT.findall(text))

    def argument(self, value: Any, key: str | int) -> Template:
        with at(key):
            if isinstance(value, list):
                return tuple(self.argument(item, index) for index, item in _rejoined(value))
            if isinstance(value, dict):
                if value.keys() == {"value"} and self.backend.takes_values and key != "args":
                    return Verbatim(_plain(value["value"]))
                if isinstance(key, str) and (bad := [k for k in value if not k.isidentifier()]):
                    raise ValueError(f"{bad[0]!r} is no name; quote a value that holds a comma")
                return {name: self.argument(item, name) for name, item in value.items()}
            if value is None:
                return None
            return TensorName(value) if value in self.tensors else self.scalar(value)

    def scalar(self, source: str | Number) -> Computed:
        expression = parse(source)
        match expression.term:
            case (str() as name, inner) if name in DTYPES:
                inside = Expression(inner, expression.text)
                return Computed(self.scope.admit(inside, self.tensors), DTYPES[name])
        return Computed(self.scope.admit(expression, self.tensors))


def _rejoined(items: Sequence[Any]) -> list[tuple[int, Any]]:
    """Each item and its index. YAML cuts an unquoted `stride(x, 0)` in two, at its comma."""
    joined: list[tuple[int, Any]] = []
    for index, item in enumerate(items):
        first, last = joined[-1] if joined else (0, None)
        if isinstance(last, str) and isinstance(item, str) and _CUT.search(last):
            joined[-1] = first, f"{last}, {item}"
        else:
            joined.append((index, item))
    return joined


def _plain(value: Any) -> Any:
    """Without the document's lines."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
