"""Matching a step's `entry`, `args` and `defines` with what the module declares."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kernel_ledger.backends.dispatch import Argument, Arguments, Dispatch, TensorName
from kernel_ledger.backends.layout import Type
from kernel_ledger.backends.packing import pack
from kernel_ledger.backends.wgpu.constants import evaluate
from kernel_ledger.backends.wgpu.reflection import Binding, Entry, Module
from kernel_ledger.backends.wgpu.syntax import ReadError, parse
from kernel_ledger.core.dtypes import DType, Number
from kernel_ledger.core.problems import CheckError, unknown


@dataclass(frozen=True)
class Slot:
    """A binding that an entry point uses, with a tensor's name or the bytes that fill it."""

    binding: Binding
    type: Type
    content: str | bytes


@dataclass(frozen=True)
class Call:
    entry: Entry
    slots: tuple[Slot, ...]
    overrides: Mapping[str, Number]


def match(module: Module, step: Dispatch, *, preprocessed: bool) -> Call:
    entry = module.entries.get(step.entry)
    if entry is None:
        found = ", ".join(module.entries) or "none: no function is marked @compute"
        raise CheckError(f"there is no entry point {step.entry!r}; the source has {found}")
    slots = tuple(_slots(module, entry, step.args))
    return Call(entry, slots, _overrides(module, entry, step.defines, preprocessed))


def _slots(module: Module, entry: Entry, args: Arguments) -> Iterator[Slot]:
    given = args if isinstance(args, Mapping) else _named(module, entry, args)
    for name in given:
        if name not in module.bindings:
            raise CheckError(f"`args`: {unknown('binding', name, module.bindings)}")
    for name in entry.uses:
        if module.declared[name].space[:1] in (("immediate",), ("push_constant",)):
            raise CheckError(f"{name} is a push constant, and only buffers can be bound")
    for name, binding in module.bindings.items():
        argument, used = given.get(name), name in entry.uses
        if not binding.space and (used or argument is not None):
            raise CheckError(f"{name} is a texture or a sampler, and only buffers can be bound")
        if argument is not None:
            slot = _slot(binding, module.type_of(name), argument)
            yield from [slot] if used else []
        elif used:
            hint = "; a list reaches only group 0, so give `args` as a map by name"
            raise CheckError(
                f"`args` gives nothing for {name}, at @group({binding.group}) "
                f"@binding({binding.index}), which {entry.name} uses"
                + (hint if binding.group and isinstance(args, tuple) else "")
            )


def _slot(binding: Binding, type_: Type, argument: Argument) -> Slot:
    if not isinstance(argument, TensorName):
        return Slot(binding, type_, pack(binding.name, type_, argument))
    if binding.space == "uniform" and not type_.holds_a_tensor:
        raise CheckError(
            f"{binding.name}, at @binding({binding.index}), is a uniform {type_.name}, "
            f"but `args` gives the tensor {argument.name!r}; give it scalars"
        )
    return Slot(binding, type_, argument.name)


def _named(module: Module, entry: Entry, args: tuple[Argument, ...]) -> dict[str, Argument]:
    named: dict[str, Argument] = {}
    for index, argument in enumerate(args):
        here = [b.name for b in module.bindings.values() if (b.group, b.index) == (0, index)]
        if not here and argument is not None:
            declared = ", ".join(
                f"{b.name} at {f'{b.group}:' if b.group else ''}{b.index}"
                for b in module.bindings.values()
            )
            raise CheckError(
                f"`args` has an item for @binding({index}) of group 0, where nothing is declared; "
                f"the source has {declared or 'no bindings'}. Write null for a gap"
            )
        # Entry points may each declare a variable of their own at one number.
        meant = here if len(here) == 1 else [name for name in here if name in entry.uses]
        named |= dict.fromkeys(meant, argument)
    return named


def _overrides(
    module: Module, entry: Entry, defines: Mapping[str, Number | str], preprocessed: bool
) -> dict[str, Number]:
    names = {module.override_key(name): name for name in module.overrides}
    names |= {name: name for name in module.overrides}
    values = {}
    for key, value in defines.items():
        if key in names:
            values[names[key]] = _override(names[key], module.dtype_of(names[key]), value)
        elif not preprocessed:
            hint = "" if names else "; the source declares none. For macros, add `preprocess: c`"
            raise CheckError(f"`defines`: {unknown('override', key, module.overrides)}{hint}")
    for name, declaration in module.overrides.items():
        if name in entry.uses and name not in values and not declaration.value:
            raise CheckError(f"override {name} has no default, so `defines` must give it a value")
    return values


def _override(name: str, dtype: DType, value: Number | str) -> Number:
    def no_names(word: str) -> Number:
        raise ReadError(f"{word!r} is not a number")

    try:
        number = dtype.scalar(evaluate(parse(value), no_names) if isinstance(value, str) else value)
    except ValueError as error:
        raise CheckError(f"`defines`: override {name}: {error}") from None
    if abs(number) == float("inf"):
        raise CheckError(f"`defines`: override {name}: WGSL takes only finite values")
    return number
