"""Two changes to a module, which let its faults be seen and leave its arithmetic as it is."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import replace

from kernel_ledger.backends.vulkan.reflection import Module, Place
from kernel_ledger.backends.vulkan.spirv import Binary, Decoration, Instruction, Op, Storage


def can_shift(module: Module) -> bool:
    """A type that a storage block shares with another kind of block can't be moved."""
    storage = {block.type_id for block in module.blocks if block.space == "storage"}
    return storage.isdisjoint(b.type_id for b in module.blocks if b.space != "storage")


def shifted(module: Module, lead: int) -> Binary:
    """Every storage block starts `lead` bytes into its binding.

    A driver may drop an access outside the binding, or send it anywhere. With a guard band inside
    the binding, an index of -1 lands on the band.
    """
    types = {block.type_id for block in module.blocks if block.space == "storage"}
    moved = [
        Instruction(op, (*operands[:3], operands[3] + lead))
        if op == Op.MEMBER_DECORATE and operands[0] in types and operands[2] == Decoration.OFFSET
        else Instruction(op, operands)
        for op, operands in module.binary.instructions
    ]
    return replace(module.binary, instructions=moved)


def spare_place(taken: Collection[Place]) -> Place:
    return next((0, index) for index in itertools.count() if (0, index) not in taken)


def probed(binary: Binary, function: int, place: Place) -> Binary:
    """The entry point becomes a function, after which the loop of `backends.loop_flag` is run.

    Once an invocation's iterations are spent, lavapipe leaves every loop after one pass.
    """
    ids = itertools.count(binary.bound)
    new = binary.version >= (1, 3)
    storage = Storage.STORAGE_BUFFER if new else Storage.UNIFORM
    declarations: list[tuple[int, ...]] = []

    def declared(op: Op, *operands: int) -> int:
        """A scalar type may be declared only once."""
        for other, (id_, *rest) in (one for one in binary.instructions if one.op == op):
            if other in (Op.TYPE_INT, Op.TYPE_BOOL) and tuple(rest) == operands:
                return id_
        declarations.append((op, id_ := next(ids), *operands))
        return id_

    uint, boolean = declared(Op.TYPE_INT, 32, 0), declared(Op.TYPE_BOOL)
    block = declared(Op.TYPE_STRUCT, uint, uint, uint)
    to_block, to_uint = (declared(Op.TYPE_POINTER, storage, type_) for type_ in (block, uint))
    buffer, zero, one, two, three, main, call = itertools.islice(ids, 7)
    start, head, turn, after, cut, end = itertools.islice(ids, 6)
    at_turns, turns, at_answer, answer, at_mark = itertools.islice(ids, 5)
    count, power, going, counted, tripled, wrong = itertools.islice(ids, 6)
    declarations += [
        (Op.VARIABLE, to_block, buffer, storage),
        *((Op.CONSTANT, uint, id_, value) for value, id_ in enumerate((zero, one, two, three))),
    ]
    decorations = [
        (Op.DECORATE, block, Decoration.BLOCK if new else Decoration.BUFFER_BLOCK),
        *((Op.MEMBER_DECORATE, block, index, Decoration.OFFSET, 4 * index) for index in range(3)),
        (Op.DECORATE, buffer, Decoration.DESCRIPTOR_SET, place[0]),
        (Op.DECORATE, buffer, Decoration.BINDING, place[1]),
    ]
    functions = [one.operands for one in binary.instructions if one.op == Op.FUNCTION]
    void, _, _, signature = next(operands for operands in functions if operands[1] == function)
    wrapper = [
        (Op.FUNCTION, void, main, 0, signature),
        (Op.LABEL, start),
        (Op.FUNCTION_CALL, void, call, function),
        (Op.ACCESS_CHAIN, to_uint, at_turns, buffer, zero),
        (Op.LOAD, uint, turns, at_turns),
        (Op.BRANCH, head),
        (Op.LABEL, head),
        (Op.PHI, uint, count, zero, start, counted, turn),
        (Op.PHI, uint, power, one, start, tripled, turn),
        (Op.U_LESS_THAN, boolean, going, count, turns),
        (Op.LOOP_MERGE, after, turn, 0),
        (Op.BRANCH_CONDITIONAL, going, turn, after),
        (Op.LABEL, turn),
        (Op.I_ADD, uint, counted, count, one),
        (Op.I_MUL, uint, tripled, power, three),
        (Op.BRANCH, head),
        (Op.LABEL, after),
        (Op.ACCESS_CHAIN, to_uint, at_answer, buffer, one),
        (Op.LOAD, uint, answer, at_answer),
        (Op.I_NOT_EQUAL, boolean, wrong, power, answer),
        (Op.SELECTION_MERGE, end, 0),
        (Op.BRANCH_CONDITIONAL, wrong, cut, end),
        (Op.LABEL, cut),
        (Op.ACCESS_CHAIN, to_uint, at_mark, buffer, two),
        (Op.STORE, at_mark, one),
        (Op.BRANCH, end),
        (Op.LABEL, end),
        (Op.RETURN,),
        (Op.FUNCTION_END,),
    ]

    # Decorations go before the first type, and declarations before the first function.
    rows: list[tuple[int, ...]] = []
    for op, operands in binary.instructions:
        if op == Op.DECORATE or Op.TYPE_VOID <= op <= Op.TYPE_POINTER:
            rows, decorations = [*rows, *decorations] if decorations else rows, []
        elif op == Op.FUNCTION and declarations:
            rows, declarations = [*rows, *declarations], []
        elif op == Op.ENTRY_POINT and operands[1] == function:
            listed = (buffer,) if binary.version >= (1, 4) else ()
            operands = (operands[0], main, *operands[2:], *listed)
        elif op in (Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID) and operands[0] == function:
            operands = (main, *operands[1:])
        rows.append((op, *operands))
    instructions = [Instruction(row[0], row[1:]) for row in (*rows, *wrapper)]
    return Binary(binary.version, next(ids), instructions)
