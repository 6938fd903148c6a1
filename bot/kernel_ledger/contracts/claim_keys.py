"""The keys under `claims` and `waive`, gathered from the kinds of claim."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import Field, create_model, model_validator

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
    beside = [key for kind in kinds for key in kind.kernel_keys]

    def placed(data: Any) -> Any:
        for key in (key for key in beside if isinstance(data, dict) and key in data):
            raise ValueError(f"`{key}` is a key of the kernel; move it out, beside `claims`")
        return data

    checks: dict[str, Any] = {"placed": model_validator(mode="before")(staticmethod(placed))}
    return create_model("ClaimKeys", __base__=_Claims, __validators__=checks, **fields)


def waive_keys(kinds: Sequence[type[Claim]]) -> type[Keys]:
    reason = (str | None, Field(None, pattern=r"\S", description="The reason."))
    fields: dict[str, Any] = {n: reason for kind in kinds if kind.waivable for n in kind.names}
    return create_model("WaiveKeys", __base__=_Waivers, **fields)
