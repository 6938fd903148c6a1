"""What passes between a parent and its child: framed messages, raw bytes, and a note."""

from __future__ import annotations

import mmap
import pickle
import select
import socket
import struct
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

NOTE_BYTES = 2**20
_MARK = b"\xfeKL\xff"  # tells a frame from what a stray `write` left
_FRAME = struct.Struct("4sQ")  # the mark, and the length
_NOTE = struct.Struct("II")  # the checksum, and the length
_QUEUE_BYTES = 2**17


class GarbledError(Exception):
    """What arrived is no message."""


class Channel:
    """One end. Reading raises `EOFError` once the other is closed."""

    def __init__(self, end: socket.socket, note: int) -> None:
        end.setblocking(True)  # whatever `socket.setdefaulttimeout` was told
        self._end = end
        # Reading has no buffer, so that `ready` sees all that is unread.
        self._queue = end.makefile("wb", _QUEUE_BYTES)
        self._note = mmap.mmap(note, NOTE_BYTES)

    def send(self, message: object, raw: Iterable[memoryview] = (), flush: bool = True) -> None:
        self.send_bytes(pickle.dumps(message), raw, flush)

    def receive(self) -> Any:
        """Unpickling runs code. What a kernel could have written is for `receive_bytes`."""
        return pickle.loads(self.receive_bytes())

    def send_bytes(self, body: bytes, raw: Iterable[memoryview] = (), flush: bool = True) -> None:
        """`raw` follows the frame as it is, for `read_into`."""
        self._queue.write(_FRAME.pack(_MARK, len(body)) + body)
        for data in raw:
            self._queue.write(data)
        if flush:
            self._queue.flush()

    def receive_bytes(self, limit: int = 2**32) -> bytearray:
        mark, length = _FRAME.unpack(self._read(_FRAME.size))
        if mark != _MARK or length > limit:
            raise GarbledError
        return self._read(length)

    def read_into(self, buffer: memoryview) -> None:
        """Fill a flat buffer of bytes, straight from the socket."""
        while buffer:
            if not (count := self._end.recv_into(buffer)):
                raise EOFError
            buffer = buffer[count:]

    def post(self, note: bytes) -> None:
        """Replace the note. It is in shared memory, so it outlasts a crash and shows in a hang."""
        self._note[: _NOTE.size + len(note)] = _NOTE.pack(zlib.crc32(note), len(note)) + note

    def posted(self) -> bytes:
        """Empty if there is no note, or if it is half written just now."""
        checksum, length = _NOTE.unpack_from(self._note)
        note = self._note[_NOTE.size : _NOTE.size + length]
        return note if zlib.crc32(note) == checksum else b""

    def fileno(self) -> int:
        return self._end.fileno()

    def close(self) -> None:
        """What is still queued is dropped. The note can still be read."""
        with suppress(OSError):
            self._end.shutdown(socket.SHUT_RDWR)
        with suppress(OSError):
            self._queue.close()
        self._end.close()

    def _read(self, length: int) -> bytearray:
        data = bytearray(length)
        self.read_into(memoryview(data))
        return data


def ready(channels: Sequence[Channel], seconds: float | None) -> list[Channel]:
    """Those with something to read, or whose other end is closed. It waits so long for one."""
    poll = select.poll()
    for channel in channels:
        poll.register(channel, select.POLLIN)
    found = dict(poll.poll(None if seconds is None else 1000 * seconds))
    return [channel for channel in channels if channel.fileno() in found]
