"""The process that runs a kernel's Python, seen from outside.

Requests are pickled, and many need no reply. A reply is JSON and then raw bytes: the kernel's code
could have written it, so it is only ever data.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from kernel_ledger.backends.base import Bytes, KernelError, RaisedError, UnlaunchableError
from kernel_ledger.backends.cache import cache_folder
from kernel_ledger.core.channel import Channel, GarbledError
from kernel_ledger.core.children import Child, ChildDiedError
from kernel_ledger.core.problems import CheckError, Model

_MAX_REPLY_BYTES = 2**24


class Reply(Model):
    fault: Literal["kernel", "raised", "contract", "runner", "unlaunchable"] | None = None
    message: str = ""
    file: str | None = None
    line: int | None = None
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)
    opened: tuple[str, ...] = ()  # the repository's files, since the last reply

    def check(self) -> None:
        if self.fault == "kernel":
            raise KernelError(self.message, self.file, self.line)
        if self.fault == "raised":
            raise RaisedError(self.message, self.file, self.line)
        if self.fault == "unlaunchable":
            raise UnlaunchableError(self.message)
        if self.fault:
            raise CheckError(self.message, file=self.file, line=self.line, fault=self.fault)


class Process:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._child = Child(f"{__package__}.child", _environment())
        self.opened: set[str] = set()

    @property
    def alive(self) -> bool:
        return self._child.alive

    def tell(self, *request: object, data: Bytes | None = None, flush: bool = False) -> None:
        """Queue a request. If it fails, the next `ask` raises the error."""
        with self._talking() as channel:
            channel.send(request, () if data is None else (data.data,), flush)

    def ask(self, *request: object, into: Sequence[Bytes] = ()) -> Reply:
        with self._talking() as channel:
            channel.send(request)
            try:
                reply = Reply.model_validate_json(channel.receive_bytes(_MAX_REPLY_BYTES))
            except ValidationError:
                raise GarbledError from None
            self.opened.update(reply.opened)
            reply.check()
            for array in into:
                channel.read_into(array.data)
        return reply

    def stop(self) -> None:
        self._child.stop()

    @contextmanager
    def _talking(self) -> Iterator[Channel]:
        try:
            with self._child.talking() as channel:
                yield channel
        except ChildDiedError as death:
            message = death.words("the kernel's Python process")
            raise KernelError(message, *death.place(self._root)) from None


def _environment() -> dict[str, str]:
    caches = {"TRITON_CACHE_DIR": "triton", "CUPY_CACHE_DIR": "cupy"}
    return {name: str(cache_folder() / folder) for name, folder in caches.items()} | dict(
        os.environ
    )
