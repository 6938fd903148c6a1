"""Child processes: workers, Python kernels and a sweep's judges all start, talk and end this way.

A child is a module with a function `serve(parent: Channel)`. A `keeper` stands over each.
"""

from __future__ import annotations

import importlib
import os
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from kernel_ledger.core import keeper
from kernel_ledger.core.channel import NOTE_BYTES, Channel, GarbledError
from kernel_ledger.core.loading import place_in

_EXIT_SECONDS = 5
_KILL_SECONDS = 30  # A process that is stuck in a GPU's driver may outlive its SIGKILL.
_QUOTED_CHARACTERS = 600
_FRESH_START = "\0fresh start\0"
# The repository's code gets no token, and no file through which it could steer later steps.
_WITHHELD = re.compile(
    r"TOKEN|SECRET|PASSWORD|^ACTIONS_|^INPUT_|^GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)$"
)


class ChildDiedError(Exception):
    """A child ended unasked. The caller knows whose fault that is."""

    def __init__(self, how: str, output: str = "") -> None:
        super().__init__(how)
        printed, _, self._stacks = output.partition("Fatal Python error")
        self._said = printed.strip()[-_QUOTED_CHARACTERS:]

    def words(self, who: str, when: str = "") -> str:
        said = f"; its last output: {self._said}" if self._said else ""
        return f"{who} {self}{when}{said}"

    def place(self, root: Path) -> tuple[str | None, int | None]:
        """The repository's file and line that it was in, if a fault struck it there."""
        stack = self._stacks.rpartition("Current thread")[2]
        frames = re.findall(r'File "(.+)", line (\d+)', stack)
        return place_in(root, [(file, int(line)) for file, line in frames])


class Child:
    def __init__(
        self,
        module: str,
        environment: Mapping[str, str],
        *,
        inherit: Sequence[int] = (),
        new_session: bool = False,
    ) -> None:
        """`inherit` are file descriptors. A new session has no terminal, and is scheduled apart."""
        self._death: ChildDiedError | None = None
        ours, theirs = socket.socketpair()
        with theirs, os.fdopen(os.memfd_create("kernel-ledger-note"), "wb") as note:
            note.truncate(NOTE_BYTES)
            self.channel = Channel(ours, note.fileno())
            ends = theirs.fileno(), note.fileno()
            # -P keeps a repository's own `numpy.py` from standing in for the real one.
            python = sys.executable, "-Pu", "-Xfaulthandler"
            self._keeper = subprocess.Popen(
                [*python, keeper.__file__, module, *map(str, (os.getpid(), *ends))],
                env={k: v for k, v in environment.items() if not _WITHHELD.search(k)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[*ends, *inherit],
                # Either way, a signal to this process's group leaves the keeper to clear up.
                start_new_session=new_session,
                process_group=None if new_session else 0,
            )

    @property
    def alive(self) -> bool:
        """Whether it has neither been stopped nor been seen to die."""
        return self._death is None

    @contextmanager
    def talking(self) -> Iterator[Channel]:
        """Raises `ChildDiedError` if the child has ended, now and from then on."""
        if self._death:
            raise self._death
        try:
            yield self.channel
            return
        except (ConnectionError, EOFError):
            death = self._cause_of_death()
        except GarbledError:
            death = ChildDiedError("wrote to a file descriptor that is not its own")
        self.stop()
        self._death = death
        raise death

    def stop(self) -> None:
        """End it, and every process that it started."""
        if self.alive:
            self._death = ChildDiedError("was stopped")
            self._keeper.terminate()
            self.channel.close()
            with suppress(subprocess.TimeoutExpired):
                self._keeper.communicate(timeout=_KILL_SECONDS)

    def _cause_of_death(self) -> ChildDiedError:
        try:
            report, _ = self._keeper.communicate(timeout=_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return ChildDiedError("closed a file descriptor that is not its own")
        output, status = report.decode(errors="replace"), self._keeper.returncode
        if status == 0:  # or else the keeper itself was struck, and took the child along
            output, _, last = output.rpartition("\n")
            status = int(last)
        how = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
        return ChildDiedError(how, output.rpartition(_FRESH_START)[2])


def stop_all(children: Sequence[Child]) -> None:
    """Side by side, since a process that holds a GPU is slow to end."""
    for child in children:
        child._keeper.terminate()
    for child in children:
        child.stop()


def serve(module: str, channel: int, note: int) -> None:
    """All that a child does."""
    os.set_inheritable(channel, False)
    parent = Channel(socket.socket(fileno=channel), note)
    os.close(note)
    with suppress(EOFError, ConnectionError):
        importlib.import_module(module).serve(parent)


def forget_output() -> None:
    """In a child: what it has printed so far has no bearing on a later death."""
    with suppress(OSError):  # The repository's code may have closed it.
        os.write(2, _FRESH_START.encode())
