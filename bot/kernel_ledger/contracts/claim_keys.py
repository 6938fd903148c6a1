"""The keys under `claims` and `waive`, gathered from the kinds of claim."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import Field, create_model

from kernel_ledger.claims.base import Claim
from kernel_ledger.core.validation import Keys


class _Claims(Keys):
    noun = "claim"


class _Waivers(Keys):
    noun = "waiver"


def claim_keys(kinds: Sequence[type[Claim]]) -> type[Keys]:
    fields: dict[str, Any] = {
        key: (form, Field(None, description=description))
        for kind in kinds
        for key, (form, description) in kind.keys.items()
    }
    return create_model("ClaimKeys", __base__=_Claims, **fields)


def waive_keys(kinds: Sequence[type[Claim]]) -> type[Keys]:
    reason = (str | None, Field(None, pattern=r"\S", description="The reason."))
    fields: dict[str, Any] = {n: reason for kind in kinds if kind.waivable for n in kind.names}
    return create_model("WaiveKeys", __base__=_Waivers, **fields)
