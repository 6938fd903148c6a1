"""The commit status. It is all that outlasts a run, so a success says what it rests on."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

CONTEXT = "kernel-ledger"
MAX_DESCRIPTION = 140
MAX_BRANCH = 80

State = Literal["success", "failure", "error", "pending"]

_APPROVED = "Passed, with approval"  # how the report's headline starts
_NAMES_A_BASE = re.compile(r" \(into \S+\)$")


@dataclass(frozen=True)
class Status:
    state: str
    description: str

    @classmethod
    def of(cls, state: State, text: str, base_branch: str | None = None) -> Status:
        base = _into(base_branch) if base_branch and state == "success" else ""
        return cls(state, _fit(text, MAX_DESCRIPTION - len(base)) + base)

    @property
    def rests_on_approval(self) -> bool:
        return self.state == "success" and self.description.startswith(_APPROVED)

    def passed_another_base(self, branch: str) -> bool:
        named = self.state == "success" and _NAMES_A_BASE.search(self.description)
        return bool(named) and not self.description.endswith(_into(branch))


def _into(branch: str) -> str:
    return f" (into {_fit(branch, MAX_BRANCH)})"


def _fit(text: str, length: int) -> str:
    if len(text) > length:
        text = text[: length - 1] + "…"
    # GitHub refuses a description that holds a character outside the basic plane.
    return "".join(c if c.isprintable() and c <= "\uffff" else "?" for c in text)
