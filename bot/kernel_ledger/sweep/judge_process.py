"""One process of a `JudgePool`."""

from __future__ import annotations

import os
from contextlib import suppress

from kernel_ledger.core.channel import Channel
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.reference import Reference
from kernel_ledger.sweep.judge import Judge, part_of
from kernel_ledger.sweep.judge_pool import JudgeSetup


def serve(pool: Channel) -> None:
    """Hand each slot back once it is judged, and the findings when there are no more."""
    # The worker feeds every judge, so it must never wait for a core that one of them holds.
    os.nice(10)
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    setup: JudgeSetup = pool.receive()
    clock = Clock(lambda activity: pool.post(activity.encode()))
    clock.progress("the sweep")
    reference = Reference(setup.root, setup.contract, clock)
    judge, slots = Judge(reference, setup.space, setup.block), setup.slots()
    for index, start, length in iter(pool.receive, None):
        try:
            judge.take(start, part_of(slots[index], 0, length))
            pool.send(index)
        except CheckError as error:
            pool.send(error)
    pool.send(judge.findings())
