"""The process that runs a kernel's Python, seen from outside.

Requests are pickled, and many need no reply. A reply is one line of JSON and then raw bytes:
the kernel's code could have written it, so it is only ever data.
"""

from __future__ import annotations

import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedRWPair
from pathlib import Path
from typing import Literal, cast

from pydantic import Field, ValidationError

from kernel_ledger.backends.base import Bytes, KernelError, UnlaunchableError
from kernel_ledger.backends.cuda.cache import cache_folder
from kernel_ledger.core.problems import CheckError, Model

_MAX_REPLY_BYTES = 2**20
_LOG_TAIL_BYTES = 2**14
_STREAM_BUFFER_BYTES = 2**17
_EXIT_SECONDS = 2


class Reply(Model):
    fault: Literal["kernel", "contract", "runner", "unlaunchable"] | None = None
    message: str = ""
    file: str | None = None
    line: int | None = None
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)

    def check(self) -> None:
        if self.fault == "kernel":
            raise KernelError(self.message, self.file, self.line)
        if self.fault == "unlaunchable":
            raise UnlaunchableError(self.message)
        if self.fault:
            raise CheckError(self.message, file=self.file, line=self.line, fault=self.fault)


def stream_of(end: socket.socket) -> BufferedRWPair:
    return cast(BufferedRWPair, end.makefile("rwb", _STREAM_BUFFER_BYTES))


class Process:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._death: KernelError | None = None
        self._open = ExitStack()
        self._log = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._open.callback(os.close, held)
        with ours, theirs:
            inherited = (theirs.fileno(), lifeline)
            command = [sys.executable, "-Pu", "-Xfaulthandler", "-m", f"{__package__}.child"]
            self._child = subprocess.Popen(
                [*command, *map(str, inherited)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=inherited,
                env=_environment(),
            )
            self._stream = self._open.enter_context(stream_of(ours))
        os.close(lifeline)

    @property
    def alive(self) -> bool:
        """Whether it has neither been stopped nor been seen to die."""
        return self._death is None

    def tell(self, *request: object, data: Bytes | None = None, flush: bool = False) -> None:
        """Queue a request. If it fails, the next `ask` raises the error."""
        with self._talking():
            self._stream.write(pickle.dumps(request))
            if data is not None:
                self._stream.write(data.data)
            if flush:
                self._stream.flush()

    def ask(self, *request: object, into: Sequence[Bytes] = ()) -> Reply:
        self.tell(*request, flush=True)
        with self._talking():
            line = self._stream.readline(_MAX_REPLY_BYTES)
            if not line:
                raise EOFError
            reply = Reply.model_validate_json(line)
            reply.check()
            if any(self._stream.readinto(array.data) < array.size for array in into):
                raise EOFError
        return reply

    def stop(self) -> None:
        self._death = self._death or KernelError("the kernel's Python process was stopped")
        self._child.kill()
        self._child.wait()
        with suppress(OSError):  # Requests may be left that it never took.
            self._open.close()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        if self._death:
            raise self._death
        try:
            yield
            return
        except (ConnectionError, EOFError):
            self._death = self._cause_of_death()
        except ValidationError:
            self._death = KernelError("the kernel wrote to a file descriptor that is not its own")
        self.stop()
        raise self._death

    def _cause_of_death(self) -> KernelError:
        try:
            status = self._child.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return KernelError("the kernel closed a file descriptor that is not its own")
        how = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        log = self._log.read().decode(errors="replace")
        printed, _, stack = log.partition("Fatal Python error")
        last = [f"its last output: {line[:300]}" for line in printed.strip().splitlines()[-1:]]
        message = "; ".join([f"the kernel's Python process {how}", *last])
        for file, line in re.findall(r'File "(.+)", line (\d+)', stack):
            if Path(file).is_relative_to(self._root) and "site-packages" not in file:
                return KernelError(
                    message, Path(file).relative_to(self._root).as_posix(), int(line)
                )
        return KernelError(message)


def _environment() -> dict[str, str]:
    caches = {"TRITON_CACHE_DIR": "triton", "CUPY_CACHE_DIR": "cupy"}
    return {name: str(cache_folder() / folder) for name, folder in caches.items()} | dict(
        os.environ
    )
