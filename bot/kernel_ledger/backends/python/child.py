"""The process that runs one kernel's Python. It holds the buffers, and never sees a reference."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kernel_ledger.backends.base import Bytes, KernelError, UnlaunchableError
from kernel_ledger.backends.pieces import doublings
from kernel_ledger.backends.python import PythonOptions
from kernel_ledger.backends.python.arrays import Array, Numpy, open_library
from kernel_ledger.backends.python.launcher import Launcher
from kernel_ledger.backends.python.process import Reply
from kernel_ledger.backends.python.program import BoundCalls
from kernel_ledger.backends.python.tape import Tape, apart_from
from kernel_ledger.core.channel import Channel
from kernel_ledger.core.loading import describe
from kernel_ledger.core.opened import noting
from kernel_ledger.core.problems import CheckError

_MAX_MESSAGE = 4000
_ANSWERED = {"bind", "read", "pieces", "seconds", "close"}
_MOST_KEPT = 2**29  # bytes of a freed buffer; other workers may be waiting for more than that


class Server:
    """Each public method serves the request of its name."""

    def __init__(self, parent: Channel) -> None:
        self._parent = parent
        self._root, self._code, self._ordinal = parent.receive()
        self._launcher = Launcher(self._root, self._code)
        self._library = Numpy()
        self._buffers: dict[int, Array] = {}
        self._launches: dict[int, BoundCalls] = {}
        self._reply = Reply()  # the next one; a fault waits here until it is asked for
        self._payload: list[Bytes] = []
        self._told: set[str] = set()  # the opened files that the parent knows of

    def serve(self) -> None:
        os.chdir(self._root)
        with noting(self._root) as opened:
            self._attempt(self._open)
            while True:
                verb, *args = self._parent.receive()
                if verb == "write":
                    data = np.empty(args.pop(), np.uint8)
                    self._parent.read_into(data.data)
                    args.append(data)
                if not self._reply.fault or verb in ("allocate", "write", "free"):
                    self._attempt(getattr(self, verb), *args)
                if verb in _ANSWERED:
                    self._answer(opened)

    def allocate(self, number: int, size: int) -> None:
        try:
            self._buffers[number] = self._library.allocate(size)
        except self._library.out_of_memory:
            raise UnlaunchableError(f"there is no memory for {size:,} more bytes") from None

    def write(self, number: int, data: Bytes) -> None:
        self._library.wait()
        self._library.upload(self._buffers[number], data)

    def repeat(self, number: int, start: int, size: int, block: Bytes) -> None:
        buffer = self._buffers[number]
        self._library.upload(buffer[start : start + block.size], block)
        for place, count in doublings(start, size, block.size):
            buffer[place : place + count] = buffer[start : start + count]

    def free(self, number: int) -> None:
        if len(self._buffers.pop(number, ())) > _MOST_KEPT:
            self._library.trim()
        self._launches = {
            key: launch
            for key, launch in self._launches.items()
            if all(view.buffer != number for view in launch.views.values())
        }

    def bind(self, number: int, launch: BoundCalls) -> None:
        for step in launch.calls:
            self._launcher.check(step)
        self._tensors(launch)  # The library may lack a dtype.
        self._launches[number] = launch

    def run(self, number: int) -> None:
        launch = self._launches[number]
        tensors = self._tensors(launch)
        self._library.wait()
        tape = Tape(tensors, self._code.gradients)
        results = [self._launcher.call(step, tape.tensors)() for step in launch.calls]
        if not self._code.returns:
            return
        targets = self._tensors(launch)
        returned = self._launcher.returned(results[-1], targets, self._library)
        # One that takes an input's place has to wait, since the backward pass may need that.
        places = Counter(launch.views.values())
        late = {k: v for k, v in returned.items() if places[launch.views[k]] > 1}
        self._store({k: v for k, v in returned.items() if k not in late}, targets)
        self._store(late | tape.backward(returned), targets)

    def seconds(self, number: int) -> None:
        launch = self._launches[number]
        tensors = self._tensors(launch)
        calls = [self._launcher.call(step, tensors) for step in launch.calls]

        def both_ways() -> None:
            tape = Tape(tensors, self._code.gradients)
            results = [self._launcher.call(step, tape.tensors)() for step in launch.calls]
            tape.backward(self._launcher.returned(results[-1], tensors, self._library))

        timed = both_ways if self._code.gradients else lambda: [call() for call in calls]
        self._reply = Reply(seconds=self._library.seconds(timed))

    def read(self, numbers: list[int]) -> None:
        self._library.wait()
        self._payload = [self._library.download(self._buffers[number]) for number in numbers]

    def pieces(self, number: int, starts: list[int], size: int) -> None:
        self._library.wait()
        buffer = self._buffers[number]
        self._payload = [self._library.download(buffer[start : start + size]) for start in starts]

    def close(self) -> None:
        self._library.wait()
        if not self._library.healthy():
            raise KernelError("after this kernel, a launch with a known answer gives another")

    def _store(self, values: dict[str, Array], targets: dict[str, Array]) -> None:
        self._library.wait()
        if self._code.gradients:
            values = apart_from(values, targets)
        for name, value in values.items():
            self._library.copy(targets[name], value.reshape(targets[name].shape))

    def _open(self) -> None:
        if self._ordinal is not None:
            self._library = open_library(PythonOptions.of(self._code).arrays, self._ordinal)

    def _tensors(self, launch: BoundCalls) -> dict[str, Array]:
        """New views each time, since a kernel may reshape the ones it is given."""
        return {
            name: self._library.view(
                self._buffers[view.buffer], view.offset, view.dtype, view.shape, view.strides
            )
            for name, view in launch.views.items()
        }

    def _attempt(self, action: Callable[..., None], *args: object) -> None:
        try:
            action(*args)
        except BaseException as error:  # `sys.exit()` is the kernel's fault too.
            if not self._reply.fault:
                self._reply = _explain(error, self._root)

    def _answer(self, opened: set[str]) -> None:
        # With each reply, so that a crash loses only the latest.
        if news := opened - self._told:
            self._told |= news
            self._reply = self._reply.model_copy(update={"opened": tuple(map(_text, news))})
        body = self._reply.model_dump_json().encode()
        self._parent.send_bytes(body, [array.data for array in self._payload])
        self._reply, self._payload = Reply(), []


def _explain(error: BaseException, root: Path) -> Reply:
    if isinstance(error, CheckError):
        return Reply(**error.problem.model_dump())
    if isinstance(error, KernelError):
        return Reply(fault="kernel", message=str(error), file=error.file, line=error.line)
    if isinstance(error, UnlaunchableError):
        return Reply(fault="unlaunchable", message=str(error))
    message, file, line = describe(error, root)
    message = _text(message.strip()[:_MAX_MESSAGE])
    if isinstance(error, ModuleNotFoundError):
        remedy = "install it where the kernels are measured, or add its folder to `pythonpath`"
        return Reply(fault="runner", message=f"{message}; {remedy}", file=file, line=line)
    return Reply(fault="raised", message=message, file=file, line=line)


def _text(words: str) -> str:
    """Without the lone surrogates that JSON can't hold."""
    return words.encode(errors="replace").decode()


def serve(parent: Channel) -> None:
    Server(parent).serve()
