"""The values of a module's integer constants, once it is specialized."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from kernel_ledger.backends.vulkan.spirv import Decoration, Op

if TYPE_CHECKING:
    from kernel_ledger.backends.vulkan.reflection import Module

# What sizes are made with, by opcode. Sizes are small and not negative, so signs don't matter.
_OPERATIONS: dict[int, Callable[..., int]] = {
    **dict.fromkeys((113, 114), int),
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    **dict.fromkeys((134, 135), operator.floordiv),
    **dict.fromkeys((137, 138, 139), operator.mod),
    **dict.fromkeys((166, 197), operator.or_),
    **dict.fromkeys((167, 199), operator.and_),
    168: operator.not_,
    169: lambda test, yes, no: yes if test else no,
    **dict.fromkeys((164, 170), operator.eq),
    **dict.fromkeys((165, 171), operator.ne),
    **dict.fromkeys((172, 173), operator.gt),
    **dict.fromkeys((174, 175), operator.ge),
    **dict.fromkeys((176, 177), operator.lt),
    **dict.fromkeys((178, 179), operator.le),
    **dict.fromkeys((194, 195), operator.rshift),
    196: lambda value, places: value << min(places, 64),
}


def value_of(module: Module, id_: int, given: Mapping[int, bytes]) -> int | None:
    """None where it can't be worked out. `given` is by specialization id."""
    op, (_, _, *operands) = module.definitions.get(id_, (0, (0, 0)))
    if (spec_id := module.decoration(id_, Decoration.SPEC_ID)) is not None and spec_id in given:
        return int.from_bytes(given[spec_id], "little")
    match op:
        case Op.CONSTANT | Op.SPEC_CONSTANT:
            return operands[0]
        case Op.CONSTANT_TRUE | Op.SPEC_CONSTANT_TRUE:
            return 1
        case Op.CONSTANT_FALSE | Op.SPEC_CONSTANT_FALSE:
            return 0
        case Op.SPEC_CONSTANT_OP if operands[0] == Op.COMPOSITE_EXTRACT:
            whole = module.definitions[operands[1]]
            if whole.op in (Op.CONSTANT_COMPOSITE, Op.SPEC_CONSTANT_COMPOSITE):
                return value_of(module, whole.operands[2 + operands[2]], given)
        case Op.SPEC_CONSTANT_OP if operands[0] in _OPERATIONS:
            values = [value_of(module, operand, given) for operand in operands[1:]]
            if all(value is not None and value < 2**31 for value in values):
                try:
                    return int(_OPERATIONS[operands[0]](*values)) % 2**32
                except ZeroDivisionError:
                    return None
    return None
