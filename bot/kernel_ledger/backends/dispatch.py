"""A launch as a back end is handed it, worked out for one case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernel_ledger.core.dtypes import DType, Number
from kernel_ledger.core.fingerprint import EXACT


@dataclass(frozen=True)
class TensorName:
    name: str


@dataclass(frozen=True)
class Scalar:
    """With a dtype, the value is known to fit it. Without, the kernel's declaration gives one."""

    value: Number
    dtype: DType | None = None


@dataclass(frozen=True)
class Verbatim:
    """`{value: …}`: handed to a Python launcher as it stands."""

    value: object = field(metadata=EXACT)


# A tuple is a struct, vector or array by position, and a mapping is a struct by its members' names.
Argument = TensorName | Scalar | Verbatim | tuple["Argument", ...] | Mapping[str, "Argument"] | None
Arguments = tuple[Argument, ...] | Mapping[str, Argument]


@dataclass(frozen=True)
class Dispatch:
    """One step of a launch, with every expression worked out."""

    entry: str
    args: Arguments
    grid: tuple[int, int, int] = (1, 1, 1)  # with a 0 in it, the step launches nothing
    block: tuple[int, int, int] = (1, 1, 1)
    shared: int = 0
    defines: Mapping[str, Number | str] = field(default_factory=dict)
    sources: tuple[int, ...] = ()  # places in `Code.sources`, where it does not take them all
    block_axes: int = 0  # how many of `block` the contract gives
