"""The keys that say what a kernel computes, and on which values."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from kernel_ledger.core.fields import (
    Intervals,
    Real,
    Shape,
)
from kernel_ledger.core.validation import Keys, one_or_more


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
