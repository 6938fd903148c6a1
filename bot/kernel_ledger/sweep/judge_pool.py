"""Judging a sweep's outputs in several processes, since NumPy in threads does not scale.

Outputs reach them through slots of anonymous shared memory, which /dev/shm's size does not limit.
"""

from __future__ import annotations

import math
import mmap
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.channel import Channel, ready
from kernel_ledger.core.children import Child, ChildDiedError, stop_all
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Activity
from kernel_ledger.engine.crashes import reference_crash
from kernel_ledger.sweep.judge import Judge, length_of, part_of
from kernel_ledger.sweep.space import Findings, Space

_SLOT = 2**20  # elements
_SLOTS_EACH = 2  # One is filled while the other is judged.
_JUDGES_FOR_A_COPIER = 4  # Copying, unlike judging, does scale in threads.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # Or glibc would give each temporary's pages back to the system, and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
}


@dataclass(frozen=True)
class JudgeSetup:
    """The first thing that a judge is sent."""

    root: Path
    contract: Contract
    space: Space
    block: Case
    memory: int  # a file descriptor
    slot_length: int

    def slots(self) -> list[Tensors]:
        dtypes = {name: self.contract.dtypes[name].numpy for name in self.contract.op.outputs}
        slot = np.dtype(
            [(k, dtype, (self.slot_length,)) for k, dtype in dtypes.items()], align=True
        )
        os.ftruncate(self.memory, _SLOTS_EACH * slot.itemsize)
        slots = np.frombuffer(mmap.mmap(self.memory, 0), slot)
        return [{name: slots[name][index] for name in dtypes} for index in range(_SLOTS_EACH)]


class _JudgeProcess:
    def __init__(self, judge: Judge, slot_length: int) -> None:
        with os.fdopen(os.memfd_create("kernel-ledger-sweep"), "rb") as memory:
            root, contract = judge.reference.root, judge.reference.contract
            self.setup = JudgeSetup(
                root, contract, judge.space, judge.block, memory.fileno(), slot_length
            )
            self.slots = self.setup.slots()
            self.child = Child(
                f"{__package__}.judge_process", os.environ | _ENVIRONMENT, inherit=[memory.fileno()]
            )

    def send(self, message: object) -> None:
        with self._talking() as channel:
            channel.send(message)

    def receive(self) -> Any:
        with self._talking() as channel:
            message = channel.receive()
        if isinstance(message, CheckError):
            raise message
        return message

    @contextmanager
    def _talking(self) -> Iterator[Channel]:
        try:
            with self.child.talking() as channel:
                yield channel
        except ChildDiedError as death:
            last = Activity.decode(self.child.channel.posted()) or Activity()
            ended = death.words("a process that judges the sweep")
            ours = CheckError(f"{ended}; see whether the host has memory to spare", fault="runner")
            raise reference_crash(self.setup.root, last, death) or ours from None


class JudgePool:
    """Does what a `Judge` does, with copies of it."""

    def __init__(self, judge: Judge, size: int) -> None:
        self._clock, self._total = judge.reference.helpers.clock, judge.space.total
        self._slot_length = judge.piece * max(1, min(judge.block.work, _SLOT) // judge.piece)
        self._copiers = ThreadPoolExecutor(math.ceil(size / _JUDGES_FOR_A_COPIER))
        self._members: dict[Channel, _JudgeProcess] = {}
        try:
            for member in (_JudgeProcess(judge, self._slot_length) for _ in range(size)):
                self._members[member.child.channel] = member
                member.send(member.setup)
        except OSError as error:
            self.close()
            message = f"can't start a process to judge the sweep: {error}"
            raise CheckError(message, fault="runner") from None
        self._free = deque((m, i) for i in range(_SLOTS_EACH) for m in self._members.values())

    def take(self, start: int, outputs: Tensors) -> None:
        places = range(0, min(length_of(outputs), self._total - start), self._slot_length)
        while places:
            self._wait_for(1)
            now, places = places[: len(self._free)], places[len(self._free) :]
            parts = [part_of(outputs, at, self._slot_length) for at in now]
            slots = [self._free.popleft() for _ in now]
            copies = self._copiers.map(_copy, parts, [one.slots[index] for one, index in slots])
            # All end before anything can raise, since `outputs` may be a device's mapped memory.
            for at, (member, index), length in zip(now, slots, list(copies), strict=True):
                member.send((index, start + at, length))

    def findings(self) -> Findings:
        self._wait_for(_SLOTS_EACH * len(self._members))
        for member in self._members.values():
            member.send(None)
        with self._clock.reference():
            return Findings.of([member.receive() for member in self._members.values()])

    def close(self) -> None:
        self._copiers.shutdown()
        stop_all([member.child for member in self._members.values()])

    def _wait_for(self, free: int) -> None:
        """Collect every slot that has come back, and go on until so many are free."""
        while True:
            # If a judge hangs, it is in the reference, and the time limit on that stops it.
            with self._clock.reference():
                back = ready(list(self._members), 0 if len(self._free) >= free else None)
            for member in (self._members[channel] for channel in back):
                self._free.append((member, member.receive()))
            if len(self._free) >= free:
                return


def _copy(outputs: Tensors, slot: Tensors) -> int:
    for name, array in outputs.items():
        floats.bits(slot[name])[: len(array)] = floats.bits(array)
    return length_of(outputs)
