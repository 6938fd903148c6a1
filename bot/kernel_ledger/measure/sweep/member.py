"""One process of a `Panel`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from kernel_ledger.core.problems import CheckError
from kernel_ledger.measure.clock import Clock
from kernel_ledger.measure.oracle import Oracle
from kernel_ledger.measure.sweep.judge import Judge, part_of
from kernel_ledger.measure.sweep.panel import Briefing


def serve(panel: Connection) -> None:
    """Hand each slot back once it is judged, and the findings when there are no more."""
    # The worker feeds every judge, so it must never wait for a core that one of them holds.
    os.nice(10)
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    briefing: Briefing = panel.recv()
    oracle = Oracle(briefing.root, briefing.contract, Clock())
    judge, slots = Judge(oracle, briefing.space, briefing.block), briefing.slots()
    for index, start, length in iter(panel.recv, None):
        try:
            judge.take(start, part_of(slots[index], 0, length))
            panel.send(index)
        except CheckError as error:
            panel.send(error)
    panel.send(judge.findings())


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
