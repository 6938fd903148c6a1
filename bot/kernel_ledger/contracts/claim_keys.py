"""The keys that say what a kernel claims."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from kernel_ledger.core.fields import (
    Bound,
    Bounds,
    Formula,
    Positive,
)
from kernel_ledger.core.validation import Keys, expected, one_or_more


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
