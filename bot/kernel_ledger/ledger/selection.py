"""Which of the planned kernels one run takes: by name, back end and shard."""

from __future__ import annotations

import fnmatch
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.problems import CheckError, Problem, unknown
from kernel_ledger.ledger.plan import Plan

# A kernel's boundary and stress cases cost about as much as this many elements of model shapes.
_FIXED_COST = 4_000_000


@dataclass(frozen=True)
class Shard:
    index: int = 1
    count: int = 1

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    @classmethod
    def parse(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
        if not (match and 1 <= int(match[1]) <= int(match[2])):
            message = f"--shard {text}: write I/N, with I from 1 to N, such as 2/4"
            raise CheckError(message, fault="runner")
        return cls(int(match[1]), int(match[2]))

    def take(self, contracts: Mapping[str, Contract]) -> list[str]:
        """Deal the dearest kernel to the lightest shard, until none is left."""
        if self.count == 1:
            return list(contracts)
        loads, taken = [0] * self.count, []
        for negative, name in sorted((-cost(one), name) for name, one in contracts.items()):
            lightest = loads.index(min(loads))
            loads[lightest] -= negative
            if lightest == self.index - 1:
                taken.append(name)
        return sorted(taken)


def cost(contract: Contract) -> int:
    """From the contract alone, so that every runner deals alike."""
    sizes = [[int(case[size]) for size in contract.op.sizes] for case in contract.cases]
    # A product of three axes is arithmetic on the device, which is far cheaper than host memory.
    return _FIXED_COST + sum(math.prod(sorted(s)[-2:]) + math.prod(s) // 64 for s in sizes)


def unrelated(plan: Plan, patterns: Sequence[str]) -> list[Problem]:
    """The problems in contracts and entries that can't concern the kernels that were named."""
    head = plan.head
    known = [*head.contracts, *(problem.kernel for problem in head.problems if problem.kernel)]
    # A file that can't be read might hold more kernels that a glob names, or the only one.
    unsettled = [pattern for pattern in patterns if pattern not in known]
    lost = any(not fnmatch.filter(known, pattern) for pattern in unsettled)

    def concerns(problem: Problem) -> bool:
        if problem.fault == "ledger":
            names = [PurePosixPath(problem.file or "").stem]
        elif problem.kernel:
            names = [problem.kernel]
        elif lost or problem not in head.read.problems:
            return True
        else:
            words = re.findall(r"[\w${}]+", head.text(problem.file or "")) if unsettled else []
            return any(fnmatch.filter(words, pattern) for pattern in unsettled)
        return any(fnmatch.filter(names, pattern) for pattern in patterns)

    return [problem for problem in head.problems if patterns and not concerns(problem)]


def select(
    plan: Plan, patterns: Sequence[str] = (), backend: str | None = None, shard: Shard | None = None
) -> list[str]:
    known = [*plan.head.contracts, *(p.kernel for p in plan.head.problems if p.kernel)]
    unreadable = any(p.kernel is None for p in plan.head.read.problems)
    for pattern in patterns:
        if not unreadable and not any(fnmatch.fnmatchcase(name, pattern) for name in known):
            raise CheckError(unknown("kernel", pattern, known))
    chosen = {
        name: plan.head.contracts[name]
        for name in plan.kernels
        if backend in (None, plan.head.contracts[name].code.backend.name)
        and (not patterns or any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns))
    }
    if backend and not chosen and plan.base is None and not plan.head.problems:
        raise CheckError(f"--backend {backend} leaves no kernel to measure")
    return (shard or Shard()).take(chosen)
