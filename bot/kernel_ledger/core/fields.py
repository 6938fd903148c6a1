"""The kinds of value that keys in a contract or in the settings hold."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema

from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.core.problems import unknown
from kernel_ledger.core.tree import inside
from kernel_ledger.core.validation import expected, not_a_flag, one_or_more


def _dtype(name: str) -> str:
    if name not in DTYPES:
        spelled = {dtype.numpy_name: dtype.name for dtype in DTYPES.values()}.get(name)
        raise ValueError(unknown("dtype", name, [spelled] if spelled else DTYPES))
    return name


def _interval(ends: tuple[float | str, float | str]) -> tuple[float | str, float | str]:
    low, high = ends
    if not (isinstance(low, str) or isinstance(high, str) or low <= high):
        raise ValueError(f"[{low:g}, {high:g}] is empty; put the lower end first")
    return ends


def _intervals(value: Any) -> Any:
    if value == "all":
        return [(-math.inf, math.inf)]
    if not isinstance(value, list):
        raise ValueError("write [lo, hi], a list of those, or all")
    return value if all(isinstance(item, list) for item in value) else [value]


def from_text(read: Callable[[str], object]) -> GetPydanticSchema:
    """For a value that a contract writes as text."""
    written = Annotated[str, AfterValidator(read)]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(written))


def for_all(value: Any) -> Any:
    return value if isinstance(value, dict) else {"*": value}


Real = Annotated[float, BeforeValidator(not_a_flag)]
Bound = Annotated[Real, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[Real, Field(gt=0, allow_inf_nan=False)]
Formula = Annotated[bool | int | float | str, expected("a number or an expression")]
Formulas = Annotated[list[Formula], one_or_more(Formula)]
Extent = Annotated[Formulas, Field(min_length=1, max_length=3)]
Shape = Annotated[list[Formula], Field(max_length=8)]
Paths = Annotated[list[Annotated[str, AfterValidator(inside)]], one_or_more(str)]
Names = Annotated[list[str], one_or_more(str)]
Folders = Annotated[tuple[Annotated[str, AfterValidator(inside)], ...], one_or_more(str)]
Words = Annotated[tuple[str, ...], one_or_more(str)]
DTypeName = Annotated[str, AfterValidator(_dtype), Field(examples=list(DTYPES))]
Args = Annotated[list[Any] | dict[str, Any], expected("a list, or a map by the kernel's own names")]

_End = Annotated[
    Real | str, Field(union_mode="left_to_right"), expected("a number or an expression")
]
_Pair = tuple[float | str, float | str]
Intervals = Annotated[
    list[Annotated[tuple[_End, _End], AfterValidator(_interval)]],
    Field(min_length=1),
    BeforeValidator(_intervals, json_schema_input_type=Literal["all"] | _Pair | list[_Pair]),
]
Bounds = Annotated[
    dict[str, Bound],
    Field(min_length=1),
    BeforeValidator(for_all, json_schema_input_type=float | dict[str, float]),
]
