"""A step's `defines` and `block`, as the values of specialization constants."""

from __future__ import annotations

from collections.abc import Mapping

from kernel_ledger.backends.dispatch import Dispatch, Scalar
from kernel_ledger.backends.layout import Type
from kernel_ledger.backends.packing import pack
from kernel_ledger.backends.vulkan.reflection import Entry, Module
from kernel_ledger.core.dtypes import DTYPES, Number
from kernel_ledger.core.expressions import parse
from kernel_ledger.core.problems import CheckError, unknown

_U32 = Type("u32", "number", 4, 4, DTYPES["u32"])


def specialize(
    module: Module, entry: Entry, step: Dispatch, defines: Mapping[str, Number | str]
) -> dict[int, bytes]:
    """By specialization id."""
    values: dict[int, bytes] = {}
    for name, value in defines.items():
        if name not in module.constants:
            mistake = unknown("specialization constant", name, module.constants)
            raise CheckError(f"`defines`: {mistake}")
        constant = module.constants[name]
        values[constant.spec_id] = _bytes(f"`defines`: {name}", constant.type, value)

    named = {one.spec_id: one for name, one in module.constants.items() if not name.isdecimal()}
    for axis, spec_id in enumerate(module.size_ids(entry)):
        if spec_id is not None and axis < step.block_axes:
            values.setdefault(spec_id, _bytes("`block`", _U32, step.block[axis]))
        elif spec_id in named:
            # The axis has a default of its own, 1, and would part from the constant on its id.
            values.setdefault(spec_id, named[spec_id].default)
    size = module.workgroup_size(entry, values)
    if size[: step.block_axes] != step.block[: step.block_axes]:
        raise CheckError(
            f"`block` is {list(step.block[: step.block_axes])}, but the shader and `defines` make "
            f"the workgroup {list(size)}; `block` sets only an axis that has a local_size_x_id"
        )
    return values


def _bytes(place: str, type_: Type, value: Number | str) -> bytes:
    try:
        if isinstance(value, str):
            expression = parse(value)
            if expression.names:
                raise ValueError(f"{value!r} is no number; for a size, write {type_.name}({value})")
            value = expression({})
        if type_.dtype == DTYPES["bool"]:
            type_, value = _U32, DTYPES["bool"].scalar(value)
    except ValueError as error:
        raise CheckError(f"{place}: {error}") from None
    return pack(place, type_, Scalar(value))[: type_.size]
