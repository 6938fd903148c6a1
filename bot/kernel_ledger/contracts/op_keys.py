"""The keys that say what a kernel computes, and on which values."""

from __future__ import annotations

from collections.abc import Callable, Sized
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from kernel_ledger.core.fields import DTypeName, Formula, Intervals, Names, Real, Shape
from kernel_ledger.core.validation import Keys, expected, on_demand, one_or_more
from kernel_ledger.ops.model import StatedRole


def _count(least: int, most: int, what: str) -> AfterValidator:
    def check(items: Sized) -> Sized:
        if not least <= len(items) <= most:
            allowed = most if least == most else f"{least} to {most}" if least else f"up to {most}"
            raise ValueError(f"may have {allowed} {what}, but has {len(items)}")
        return items

    return AfterValidator(check)


def _or_a_shape(keys: type[Keys]) -> BeforeValidator:
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else {"shape": value},
        json_schema_input_type=keys | list[Any],
    )


class ValueKeys(Keys):
    value: Annotated[str, Field(min_length=1, max_length=100)] | bool | int | float | None


Value = Annotated[
    bool | int | float | str | ValueKeys | None,
    expected("a number, an expression, null, or {value: …} with 1 to 100 characters"),
]
Choices = Annotated[list[Value], one_or_more(Value)]
Shapes = Annotated[list[dict[str, Value]], one_or_more(dict[str, Value])]
_Sizes = dict[str, Formula]


class PackingKeys(Keys):
    encode: str | None = Field(None, description="Packs the tensor as the kernel has it; q.py:fn.")
    decode: str | None = Field(None, description="Unpacks it.")


class OutputKeys(PackingKeys):
    valid: str | None = Field(None, description="Says whether it is right, as check.py:fn.")
    gradient: bool | None = Field(None, description="False if none flows back through it.")


class OpInputKeys(PackingKeys):
    shape: Shape | None = Field(None, description="Its lengths, such as [rows, cols].")
    role: StatedRole | None = Field(None, description="Data is stressed, and the others are not.")
    optional: bool | None = Field(None, description="A kernel may go without it.")
    range: Intervals | None = Field(None, description="Its usual range; half-open.")
    domain: Intervals | None = Field(None, description="All that callers may usually pass.")
    generate: str | None = Field(None, description="Makes a table, as refs.py:fn.")
    carries: Names | None = Field(None, description="Parameters that this table tells a kernel.")
    dtype: DTypeName | None = Field(None, description="Where it does not follow the kernel's.")


class OpOutputKeys(OutputKeys):
    shape: Shape | None = Field(None, description="Its lengths.")
    tolerance: int | None = Field(None, ge=0, description="How far its integers may be off.")
    dtype: DTypeName | None = Field(None, description="Where it does not follow the inputs'.")
    keepdim: Formula | None = Field(None, description="Where false, reduced axes are left out.")
    optional: bool | None = Field(None, description="A kernel may go without it.")
    valid_if: Formula | None = Field(None, description="The parameters that call for `valid`.")
    empty: Real | None = Field(None, description="Right too where the reference makes a NaN.")


def _by_name(value: Any) -> Any:
    return {"like": value} if isinstance(value, str) else value


def _by_name_or_formula(value: Any) -> Any:
    is_formula = isinstance(value, str) and not value.isidentifier()
    return {"formula": value} if is_formula else _by_name(value)


class ForwardKeys(Keys):
    formula: str | None = Field(None, description="An elementwise op, such as x * sigmoid(x).")
    like: str | None = Field(None, description="A catalogue op, which gives all that is left out.")
    name: str | None = Field(None, description="It seeds the inputs.")
    inputs: dict[str, Annotated[OpInputKeys, _or_a_shape(OpInputKeys)]] = Field(
        {}, description="Each input: a shape such as [rows, cols], or a map."
    )
    outputs: dict[str, Annotated[OpOutputKeys, _or_a_shape(OpOutputKeys)]] = Field(
        {}, description="Each output: a shape, or a map."
    )
    reference: str | None = Field(None, description="The float64 reference, as refs.py:fn.")
    arrays: Literal["numpy", "torch"] | None = Field(None, description="What the reference takes.")
    reduced: (
        Annotated[Names | _Sizes, expected("a list of sizes, or a condition for each")] | None
    ) = Field(None, description="The sizes that it sums or compares along.")
    independent: Names | None = Field(None, description="Sizes whose slices don't interact.")
    attends: Annotated[list[str], _count(3, 3, "inputs (queries, keys, values)")] | None = Field(
        None, description="Its queries, keys and values."
    )
    params: dict[str, Annotated[Choices, _count(1, 32, "values")]] = Field(
        {}, description="Each parameter's values to try; the first is the default."
    )
    epsilon: str | None = Field(None, description="The parameter that is added to a variance.")
    let: Annotated[dict[str, Formula], _count(0, 64, "names")] = Field(
        {}, description="Names for its shapes and for a launch to use."
    )
    requires: Formula | None = Field(None, description="What the op demands of sizes.")
    shapes: Annotated[Shapes, _count(1, 256, "shapes")] | None = Field(
        None, description="Shapes from real models."
    )
    small: _Sizes = Field({}, description="Each size, while another is taken to its bounds.")
    hard: Annotated[Shapes, _count(1, 16, "shapes")] | None = Field(
        None, description="The shapes that stress runs on."
    )
    edges: Annotated[list[dict[str, Real]], _count(0, 256, "edges")] | None = Field(
        None, description="Values that inputs take together."
    )


class OpKeys(ForwardKeys):
    backward: Annotated[
        ForwardKeys | None,
        BeforeValidator(_by_name_or_formula, json_schema_input_type=str | ForwardKeys),
    ] = Field(None, description="The op whose backward pass this is.")


@cache
def _named(name: str) -> OpKeys:
    return OpKeys.model_construct(like=name)


def _or_a_name(value: Any, read: Callable[[Any], OpKeys | None]) -> OpKeys | None:
    """Most ops are only named, so the keys of one that is written out need not be built."""
    return _named(value) if isinstance(value, str) else read(value)


_Written = Annotated[OpKeys | None, BeforeValidator(_by_name, json_schema_input_type=str | OpKeys)]
StatedOp = Annotated[OpKeys | None, on_demand(_Written), WrapValidator(_or_a_name)]


class InputKeys(PackingKeys):
    range: Intervals | None = Field(None, description="Where the numeric claims hold; half-open.")
    edges: Annotated[list[Real], one_or_more(float), Field(max_length=256)] = Field(
        [], description="More values at which they hold."
    )
    domain: Intervals | None = Field(None, description="All that callers may pass.")
    generate: str | None = Field(None, description="Makes the tensor, as gen.py:fn.")
