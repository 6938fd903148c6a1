"""One process of a `JudgePool`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.reference import Reference
from kernel_ledger.sweep.judge import Judge, part_of
from kernel_ledger.sweep.judge_pool import JudgeSetup


def serve(pool: Connection) -> None:
    """Hand each slot back once it is judged, and the findings when there are no more."""
    # The worker feeds every judge, so it must never wait for a core that one of them holds.
    os.nice(10)
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    setup: JudgeSetup = pool.recv()
    reference = Reference(setup.root, setup.contract, Clock())
    judge, slots = Judge(reference, setup.space, setup.block), setup.slots()
    for index, start, length in iter(pool.recv, None):
        try:
            judge.take(start, part_of(slots[index], 0, length))
            pool.send(index)
        except CheckError as error:
            pool.send(error)
    pool.send(judge.findings())


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
