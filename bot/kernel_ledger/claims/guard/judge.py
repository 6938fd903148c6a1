"""The project's own gate, tried at every compute capability with no GPU."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from kernel_ledger.claims.guard import Guard
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import loading
from kernel_ledger.core.includes import Function
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.tally import Tally

# Those that have shipped up to 8.9, then every one that could.
_SHIPPED = (30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89)
CAPABILITIES = (*_SHIPPED, *range(90, 201))


class GuardJudge(Judge[Guard]):
    @classmethod
    def without_a_device(cls, job: Job, claim: Guard) -> Tally:
        return _check(job.root, job.contract, claim)


def _check(root: Path, contract: Contract, guard: Guard) -> Tally:
    def load(function: Function) -> Callable[..., Any]:
        with loading.blaming(root, function, "can't be imported:"):
            return loading.load(root, function, contract.code.pythonpath)

    check, warmup = load(guard.check), load(guard.warmup) if guard.warmup else None
    faults: dict[str, list[int]] = {}
    for cc in CAPABILITIES:
        try:
            enabled = bool(guard.enabled({"cc": cc}))
        except ValueError as error:
            raise contract.error(str(error), "guard") from None
        try:
            fault = _fault(cc, enabled, check, warmup)
        except (Exception, SystemExit) as error:
            fault = f"it raises {type(error).__name__}"
        if fault:
            faults.setdefault(fault, []).append(cc)

    found = [f"{fault} at compute capability {_runs(ccs)}" for fault, ccs in faults.items()]
    detail = f"{'; '.join(found)}, against `{guard.enabled}`" if faults else None
    return Tally(guard, float(sum(map(len, faults.values()))), detail=detail)


def _fault(
    cc: int, enabled: bool, check: Callable[..., Any], warmup: Callable[..., Any] | None
) -> str | None:
    if bool(check(cc)) != enabled:
        return f"its check is {'false' if enabled else 'true'}"
    launches = []
    if warmup and not enabled:
        warmup(cc, lambda *args, **keywords: launches.append(args))
    return "its warm-up launches" if launches else None


def _runs(found: list[int]) -> str:
    """`100 to 121, 130`."""
    runs: list[list[int]] = []
    for cc in found:
        if runs and CAPABILITIES.index(cc) == CAPABILITIES.index(runs[-1][-1]) + 1:
            runs[-1].append(cc)
        else:
            runs.append([cc])
    return ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs[:8])
