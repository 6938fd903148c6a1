"""The keys of a contract file, as pydantic checks them and `kernel-ledger schema` prints them."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from kernel_ledger.contracts.dispatch import Arrays, Backend
from kernel_ledger.contracts.validation import Keys, expected, not_a_flag, one_or_more
from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.core.problems import unknown
from kernel_ledger.core.tree import inside

MAX_CASES = 256


def _dtype(name: str) -> str:
    if name not in DTYPES:
        spelled = {dtype.numpy_name: dtype.name for dtype in DTYPES.values()}.get(name)
        raise ValueError(unknown("dtype", name, [spelled] if spelled else DTYPES))
    return name


def _interval(ends: tuple[float, float]) -> tuple[float, float]:
    if not ends[0] <= ends[1]:
        raise ValueError(f"[{ends[0]:g}, {ends[1]:g}] is empty; put the lower end first")
    return ends


def _intervals(value: Any) -> Any:
    if value == "all":
        return [(-math.inf, math.inf)]
    if not isinstance(value, list):
        raise ValueError("write [lo, hi], a list of those, or all")
    return value if all(isinstance(item, list) for item in value) else [value]


def _for_all(value: Any) -> Any:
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
DTypeName = Annotated[str, AfterValidator(_dtype), Field(examples=list(DTYPES))]
Args = Annotated[list[Any] | dict[str, Any], expected("a list, or a map by the kernel's own names")]

_Pair = tuple[float, float]
Intervals = Annotated[
    list[Annotated[tuple[Real, Real], AfterValidator(_interval)]],
    Field(min_length=1),
    BeforeValidator(_intervals, json_schema_input_type=Literal["all"] | _Pair | list[_Pair]),
]
Bounds = Annotated[
    dict[str, Bound],
    Field(min_length=1),
    BeforeValidator(_for_all, json_schema_input_type=float | dict[str, float]),
]


class OpKeys(Keys):
    formula: str | None = Field(None, description="An elementwise op, such as x * sigmoid(x).")
    like: str | None = Field(None, description="A catalogue op whose tensors and shapes it has.")
    inputs: dict[str, Shape] = Field({}, description="Each input's shape, such as [rows, cols].")
    outputs: dict[str, Shape] = Field({}, description="Each output's shape.")
    reference: str | None = Field(None, description="The float64 reference, as refs.py:fn.")


class InputKeys(Keys):
    range: Intervals | None = Field(None, description="Where the numeric claims hold; half-open.")
    edges: Annotated[list[Real], one_or_more(float), Field(max_length=256)] = Field(
        [], description="More values at which they hold."
    )
    domain: Intervals | None = Field(None, description="All that callers may pass.")
    encode: str | None = Field(None, description="Packs the tensor for the kernel, as q.py:fn.")
    decode: str | None = Field(None, description="Unpacks it for the reference.")


class ParityKeys(Keys):
    other: str = Field(alias="with", description="The kernel to agree with.")
    max_distance: Annotated[Literal["auto"] | Bound, expected("auto or a count")] | None = None
    absolute_below: Positive | None = None


class SpeedupKeys(Keys):
    over: str = Field(description="The baseline kernel.")
    at_least: Positive
    sizes: Formula | None = Field(None, description="The cases on which it holds.")


class GuardKeys(Keys):
    check: str = Field(description="The project's own check(cc), as f.py:fn.")
    enabled: Formula = Field(description="Where it must be true, such as 89 <= cc < 100.")
    warmup: str | None = Field(None, description="warmup(cc, launch), as f.py:fn.")


class ClaimKeys(Keys):
    noun = "claim"

    max_absolute: Bounds | None = Field(None, description="The worst |out − ref|.")
    max_relative: Bounds | None = Field(None, description="The same, over max(|ref|, floor).")
    max_ulp: Bounds | None = Field(None, description="The same, in units in the last place.")
    bit_stable: bool = Field(False, description="16 runs give the same bytes.")
    parity: Annotated[list[ParityKeys], one_or_more(ParityKeys)] = []
    speedup: Annotated[list[SpeedupKeys], one_or_more(SpeedupKeys)] = []
    guard: GuardKeys | None = None


class WaiveKeys(Keys):
    noun = "waiver"

    stress: str | None = Field(None, pattern=r"\S", description="The reason.")
    memory: str | None = Field(None, pattern=r"\S", description="The reason.")


class ScratchKeys(Keys):
    shape: Shape
    dtype: DTypeName = "f32"


class StepKeys(Keys):
    entry: str = Field("main", description="The entry point, function or template instance.")
    args: Args | None = Field(None, description="Bindings or parameters, in order or by name.")
    grid: Extent | None = Field(None, description="Workgroup or block counts.")
    block: Extent | None = Field(None, description="CUDA's block size.")
    shared: Formula | None = Field(None, description="CUDA's dynamic shared bytes.")
    defines: dict[str, Formula | None] = Field({}, description="-D values, or WGSL overrides.")


class KernelKeys(StepKeys):
    op: Annotated[
        OpKeys | None,
        BeforeValidator(
            lambda value: {"like": value} if isinstance(value, str) else value,
            json_schema_input_type=str | OpKeys,
        ),
    ] = Field(None, description="A catalogue name, a formula, or tensors with a reference.")
    dtype: Annotated[
        dict[str, DTypeName],
        BeforeValidator(_for_all, json_schema_input_type=DTypeName | dict[str, DTypeName]),
    ] = Field({}, description="One for all tensors, or a map by tensor; f32 by default.")
    params: dict[str, Annotated[Formulas, Field(min_length=1, max_length=32)]] = Field(
        {}, description="The op's parameters: a value, or a list to try."
    )
    inputs: dict[str, InputKeys] = Field({}, description="The values of each input.")
    cases: Annotated[list[dict[str, Formula]], one_or_more(dict[str, Formula])] | None = Field(
        None, max_length=MAX_CASES, description="Sizes, in place of the op's model shapes."
    )
    requires: Formula | None = Field(None, description="What the kernel demands of sizes.")
    devices: Formula | None = Field(None, description="Where it runs, such as 89 <= cc < 100.")
    flush_subnormals: bool | None = Field(None, description="A subnormal may count as zero.")
    claims: ClaimKeys | None = None
    relative_floor: Bound = Field(1.0, description="The least divisor in max_relative.")
    waive: WaiveKeys | None = None
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="One kernel for each combination, with ${NAME} replaced."
    )

    backend: Backend | None = Field(None, description="By default, the source's suffix tells.")
    source: Paths = Field([], description="A file, or a list that is joined in order.")
    flags: Names = Field([], description="For nvcc.")
    include: Paths = Field([], description="Include folders.")
    preprocess: str | None = Field(None, description="For WGSL: c, or gen.py:fn.")
    steps: list[StepKeys] = Field([], max_length=64, description="Launches in a row.")
    scratch: dict[str, ScratchKeys] = Field({}, description="Buffers between the steps.")
    let: dict[str, Formula] = Field({}, max_length=64, description="Names for expressions.")
    inplace: dict[str, str] = Field({}, description="Outputs that overwrite an input.")
    zeroed: Names = Field([], description="What the caller clears first.")
    depends: Paths = Field([], description="More files (globs) that belong to the revision.")
    arrays: Arrays = Field("numpy", description="What a Python launcher is given.")
    returns: Names = Field([], description="What a Python launcher returns; _ drops a value.")
    pythonpath: Paths = Field([], description="Import roots.")


class FileKeys(Keys):
    """Each kernel is checked apart, so that one mistake does not hide the others."""

    version: Literal[1]
    defaults: dict[str, Any] | None = None
    kernels: dict[str, Any] | None


def json_schema() -> dict[str, Any]:
    kernel = KernelKeys.model_json_schema()
    definitions = {**kernel.pop("$defs"), "Kernel": kernel}
    one = {"$ref": "#/$defs/Kernel"}
    # Until a matrix is written out, any of its kernel's values may be a "${NAME}".
    templated = {"type": "object", "required": ["matrix"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "kernel-ledger contracts",
        "type": "object",
        "required": ["version", "kernels"],
        "additionalProperties": False,
        "properties": {
            "version": {"const": 1},
            "defaults": one,
            "kernels": {"type": "object", "additionalProperties": {"anyOf": [one, templated]}},
        },
        "$defs": definitions,
    }
