"""The ledger and the check, for a dispatcher or a test suite.

It imports the rest only when it is called, so that a dispatcher pays for no more than it uses.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kernel_ledger.core.problems import CheckError, unknown

if TYPE_CHECKING:
    from kernel_ledger.ledger.standing import Standing


class Ledger:
    """What a repository's ledger says of its kernels as they are now. Needs no GPU.

    A `device` is a slug, or a part of one in any letter case. If it names several devices that the
    kernel fits, the answer is true only if it is true of them all.
    """

    def __init__(self, root: str | os.PathLike[str] = ".") -> None:
        """Raises `CheckError` if a contract or an entry is unreadable."""
        from kernel_ledger.ledger.plan import plan_checkout
        from kernel_ledger.ledger.standing import standings

        head = plan_checkout(_folder(root))[1].head
        for problem in head.problems:
            raise CheckError(**problem.model_dump())
        self._standings: dict[str, list[Standing]] = {}
        for standing in standings(head):
            self._standings.setdefault(standing.kernel, []).append(standing)

    def is_audited(self, kernel: str, device: str) -> bool:
        """Whether every claim has a pass at the kernel's current revision."""
        found = self._on(kernel, device)
        return bool(found) and all(standing.audited for standing in found)

    def is_preferred(self, kernel: str, device: str) -> bool:
        """Whether it is audited, and so steady or accurate that cost alone may decide for it."""
        found = self._on(kernel, device)
        return bool(found) and all(standing.preferred for standing in found)

    def _on(self, kernel: str, device: str) -> list[Standing]:
        from kernel_ledger.core.devices import slugify

        if kernel not in self._standings:
            raise CheckError(unknown("kernel", kernel, self._standings))
        near = [one for one in self._standings[kernel] if slugify(device) in (one.device or "")]
        return [one for one in near if one.device == device] or near


@dataclass(frozen=True)
class Report:
    """The outcome of `check`. It is true only on a pass, and prints as the command does."""

    verdict: Literal["pass", "refused", "error", "needs_approval"]
    text: str
    json: str = field(repr=False)  # as `check --json` writes it

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return self.text


def check(
    *kernels: str,
    root: str | os.PathLike[str] = ".",
    base: str | None = None,
    backend: str | None = None,
    device: str | None = None,
    timeout: float | None = None,
    exhaustive: bool = False,
) -> Report:
    """As `kernel-ledger check`. The kernels run in other processes, so a crash spares this one."""
    from kernel_ledger.engine.job import Options
    from kernel_ledger.engine.run import run
    from kernel_ledger.ledger.plan import plan_checkout
    from kernel_ledger.ledger.records import dumps
    from kernel_ledger.ledger.verdict import unjudged
    from kernel_ledger.report import text

    try:
        top, plan = plan_checkout(_folder(root), base)
        judgement = run(top, plan, Options(device, timeout, exhaustive), kernels, backend)
    except CheckError as error:
        judgement = unjudged(error.problem)
    lines = ("".join(span.text for span in line).rstrip() for line in text.judgement(judgement))
    return Report(judgement.verdict, "\n".join(lines), dumps(judgement.results))


def _folder(root: str | os.PathLike[str]) -> Path:
    if not Path(root).is_dir():
        raise CheckError("is not a folder; give the repository's root", file=os.fspath(root))
    return Path(root).resolve()
