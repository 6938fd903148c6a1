"""Tensors past 2³¹ elements, where 32-bit offsets wrap."""

from __future__ import annotations

import math
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from kernel_ledger.backends.base import RaisedError, UnlaunchableError
from kernel_ledger.backends.pieces import Piecewise
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.large import huge_shapes
from kernel_ledger.claims.large.budget import PAST_A_LAUNCH_LIMIT
from kernel_ledger.claims.large.huge_launch import NO_BINDING, NO_MEMORY, HugeLaunch, needs_the_host
from kernel_ledger.claims.large.huge_model import Model, model_of
from kernel_ledger.claims.large.huge_shapes import Repeated, big_tensors, candidates
from kernel_ledger.claims.stress.allowances import StressBound
from kernel_ledger.engine.fills import MemoryCheck
from kernel_ledger.engine.running import CaseResult, CaseRunner, KnownStop
from kernel_ledger.engine.tally import Tally

_PAST = "past 2³¹ elements"
_MOST_PROBES = 3  # along one size
_MOST_LAUNCHES = 3  # for one tensor
_MOST_WAIT = 300  # seconds, for other workers' huge cases

# A Python function meets the device's limits by itself, so only its exception tells of them.
_LIMITS = {
    NO_MEMORY: r"(?i)out ?of ?memory|MemoryError|ALLOC_FAILED|can't allocate memory|SIGKILL",
    "its grid is past the device's limits": PAST_A_LAUNCH_LIMIT,
}


def past_the_index_limit(runner: CaseRunner, tally: Tally) -> None:
    """Take each big tensor past the limit, as far as `requires` admits, or say why not.

    A pass leaves the figure as it was, so that it is the same on a machine with less memory.
    """
    passed: set[str] = set()
    reasons: dict[str, list[str]] = {}
    for tensor in big_tensors(runner.contract):
        if tensor in passed or not (ways := candidates(runner.cases, tensor)):
            continue
        try:
            _check_the_means(runner, tensor)
            passed.update(_first_that_runs(runner, tally, ways).past)
        except UnlaunchableError as error:
            reasons.setdefault(str(error), []).append(tensor)
        if tally.case and not tally.holds:
            break
    for reason, tensors in reasons.items():
        # With no names in it, one line serves all the kernels on a device.
        if left := [name for name in tensors if name not in passed]:
            runner.not_tried.append(f"{', '.join(left) if passed else 'tensors'} {_PAST}: {reason}")
    tally.figure = tally.figure or 0.0


def replay_huge(runner: CaseRunner, tally: Tally, case: Case) -> None:
    """Whoever names the case has asked for its memory, so this needs no `--exhaustive`."""
    repeated = Repeated.of(runner.contract, case)
    if not repeated.affordable or not (model := model_of(runner, repeated)):
        message = f"--case: {repeated.block.shape} can't be repeated along {repeated.size}"
        raise runner.contract.error(f"{message}; copy the label from a failure")
    try:
        _measure(runner, tally, model, always=True)
    except UnlaunchableError as error:
        message = f"--case: {case.shape} can't be tried here: {error}"
        raise runner.contract.error(message, fault="runner") from None


def _check_the_means(runner: CaseRunner, tensor: str) -> None:
    """What is known before the reference is asked anything."""
    contract, program = runner.contract, runner.kernel.program
    packed = tensor in contract.inputs and contract.inputs[tensor].encode
    size = 0 if packed else huge_shapes.LIMIT * contract.dtypes[tensor].size
    if isinstance(program, Piecewise) and size > program.most_bytes:
        raise UnlaunchableError(NO_BINDING)
    if contract.buffers:
        raise UnlaunchableError("they are not laid out in shared `buffers`")
    if any(one.encode for one in contract.op.outputs.values()):
        raise UnlaunchableError("they are not read back from a packed output")
    if needs_the_host(runner.kernel) and not runner.job.options.exhaustive:
        raise UnlaunchableError("they would lie in the host's memory, which takes --exhaustive")


def _first_that_runs(runner: CaseRunner, tally: Tally, ways: Sequence[Repeated]) -> Repeated:
    probes: Counter[str] = Counter()
    refused: list[tuple[Repeated, UnlaunchableError]] = []
    if not (ways := [one for one in ways if one.affordable]):
        raise UnlaunchableError("every such case is past the budget of work")
    for one in ways:
        # A grid that is too long may fit with fewer and wider slices.
        hopeful = all(
            (one.size, one.reduces) == (other.size, other.reduces)
            and 2 * one.case.sizes[one.size] < other.case.sizes[one.size]
            for other, _ in refused
        )
        if not hopeful or probes[one.size] == _MOST_PROBES or len(refused) == _MOST_LAUNCHES:
            continue
        if not (model := model_of(runner, one)):
            probes[one.size] += 1
            continue
        try:
            _measure(runner, tally, model)
        except UnlaunchableError as error:
            refused.append((one, error))
            if isinstance(error, _TooLate):
                break
        else:
            return one
    if refused:
        raise refused[-1][1]
    raise UnlaunchableError("the reference shows no size along which a small case can be repeated")


class _TooLate(UnlaunchableError):
    """Another shape would take as long."""


def _measure(runner: CaseRunner, tally: Tally, model: Model, always: bool = False) -> None:
    """Raises `UnlaunchableError`. Unless `always`, only a miss counts for the figure."""
    repeated = model.repeated
    try:
        runner.announce(repeated.case)
    except KnownStop as known:
        if known.stop.late:
            raise _TooLate("it passes the time limit") from None
        _blame_the_device(known.stop.detail)
        tally.add(repeated.case, math.inf, detail=_story(repeated, known.stop.detail))
        return

    runs, damage = _launch(runner, model)
    _judge(runner, tally, model, runs, always)
    if damage:
        tally.add(repeated.case, math.inf, detail=_story(repeated, damage))
    if left := [name for name in runner.contract.op.outputs if name not in model.judged]:
        why = f"it depends on every slice along {repeated.size}"
        runner.not_tried.append(f"the value of {', '.join(left)}, with tensors {_PAST}: {why}")


def _launch(runner: CaseRunner, model: Model) -> tuple[dict[int, Tensors], str | None]:
    """The outputs by the filler that they were read at, and any damage. A fault is raised."""
    launch = HugeLaunch(runner.kernel, model)
    with _the_memory_to_itself(), runner.clock.kernel():
        try:
            launch.set_up()()
            return {filler: launch.outputs(filler) for filler in launch.telling()}, launch.damage()
        except RaisedError as error:
            _blame_the_device(str(error))
            raise
        except MemoryError:
            raise UnlaunchableError(NO_MEMORY) from None
        finally:
            launch.free()


@contextmanager
def _the_memory_to_itself() -> Iterator[None]:
    """Workers take turns, or it would be chance which of them found room."""
    path = Path(tempfile.gettempdir(), f"kernel-ledger-{os.getuid()}-huge.lock")
    try:
        with FileLock(path, timeout=_MOST_WAIT):
            yield
    except Timeout:
        raise _TooLate("other workers kept the memory") from None


def _blame_the_device(message: str) -> None:
    for reason, words in _LIMITS.items():
        if re.search(words, message):
            raise UnlaunchableError(reason)


def _judge(
    runner: CaseRunner, tally: Tally, model: Model, runs: Mapping[int, Tensors], always: bool
) -> None:
    repeated, bound = model.repeated, StressBound(runner)
    case, outputs = repeated.case, list(runs.values())
    planned = Planned(repeated.at(2), "family", stress=True)
    result = CaseResult(planned, runner.reference, model.seen, outputs, MemoryCheck(outputs))
    for one, shares in bound.shares(result, tally.claim.bound):
        place = int(shares.argmax())
        figure = float(shares[place])
        held = tally.claim.holds(figure)
        if held and not always:
            tally.figure = tally.figure or 0.0
            continue
        seen = replace(one, case=case)
        tally.add(case, figure, seen, place, None if held else _story(repeated))
        if tally.observation is seen and tally.element and one.output in repeated.axes:
            filler = next(at for at, run in runs.items() if run[one.output] is one.got)
            index, axis = list(tally.element.index), repeated.axes[one.output]
            length = one.got.shape[axis] // 2
            index[axis] += length * (filler if index[axis] < length else repeated.times - 2)
            tally.element = tally.element.model_copy(update={"index": tuple(index)})


def _story(repeated: Repeated, fault: str | None = None) -> str:
    op, elements = repeated.contract.op, repeated.elements(repeated.times)
    names = repeated.past or [max(elements, key=elements.__getitem__)]
    counts = dict.fromkeys(
        " * ".join(n if n.isidentifier() else f"({n})" for n in op.lengths(name)) for name in names
    )
    promise = " and ".join(f"{count} < {huge_shapes.LIMIT}" for count in counts)
    advice = (
        f"{names[0]} has {elements[names[0]]:,} elements here, where a 32-bit offset wraps; work "
        f"offsets out in 64 bits, or if callers never go so far, add `requires: {promise}`"
    )
    return f"{fault}\n{advice}" if fault else advice
