"""A huge case on the device: filled there from its model, and read back in telling places."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from kernel_ledger.backends.base import (
    Bands,
    Buffer,
    Bytes,
    KernelError,
    Program,
    Run,
    Tensor,
    UnlaunchableError,
    round_up,
)
from kernel_ledger.backends.pieces import Piecewise
from kernel_ledger.claims.large import huge_shapes
from kernel_ledger.claims.large.huge_model import Model, moved
from kernel_ledger.contracts.launch import whole
from kernel_ledger.core.dtypes import DTYPES, DType
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.launching import NAN, ZERO, LoadedKernel, dispatches

NO_MEMORY = "there is not enough memory"
NO_BINDING = "the device binds no buffer so large"

_BAND = 0xA5
_SPREAD = 7  # fillers that are read besides those at the limits
_HOST_COPIES = 3  # a kernel on the CPU makes temporaries, and the system lets it until it is killed


@dataclass(frozen=True)
class _Layout:
    """Each line of a tensor is its fillers, and then its last block."""

    dtype: DType
    shape: tuple[int, ...]  # of the model's two blocks, or of a tensor that does not grow
    axis: int | None
    times: int

    @property
    def whole_shape(self) -> tuple[int, ...]:
        return tuple(n // 2 * self.times if a == self.axis else n for a, n in enumerate(self.shape))

    @property
    def size(self) -> int:
        return math.prod(self.whole_shape) * self.dtype.size

    @property
    def lines(self) -> range:
        """Where each starts."""
        return range(0, self.size, self.size // math.prod(self.shape[: self.axis or 0]))

    @property
    def width(self) -> int:
        """Of one block in a line, in bytes."""
        return self.lines.step // self.times


class HugeLaunch:
    """`set_up` raises `UnlaunchableError` for all that stands in the way. `free` must follow."""

    def __init__(self, kernel: LoadedKernel, model: Model) -> None:
        self.kernel, self.contract, self.program = kernel, kernel.contract, kernel.program
        self.model, self.times = model, model.repeated.times
        program = self.program
        self._device = program if isinstance(program, Piecewise) else _OnTheHost(program)
        self._layouts: dict[str, _Layout] = {}
        self._tensors: dict[str, Tensor] = {}
        self._bands: dict[str, range] = {}  # the bytes after each tensor that it may not write
        self._homes = {k: self.contract.inplace.get(k, k) for k in self.contract.op.outputs}

    def set_up(self) -> Run:
        try:
            given = self._given()
            steps = dispatches(self.contract, self.model.repeated.case)
            self._layouts = dict(self._lay_out(given))
            self._check_the_room()
            for name in self._layouts:
                self._allocate(name, self.program.bands(steps, name))
            # Other workers go on with their own cases meanwhile.
            self._buffer(min(huge_shapes.LIMIT // 2, int(self._most) // 8 * 4)).free()
            named = self._tensors | {k: self._tensors[home] for k, home in self._homes.items()}
            run = self.program.bind(steps, named)
        except (CheckError, ValueError, OverflowError):
            # Smaller cases fitted the same signature.
            raise UnlaunchableError("an argument's or index's type can't hold the size") from None
        for name in self._layouts:
            self._fill(name, given.get(name))
        if isinstance(self._device, _OnTheHost):
            self._device.upload()
        return run

    def telling(self) -> list[int]:
        """The fillers to read: those where an offset in bytes or elements wraps, and a spread."""
        last = self.times - 2
        places = {last * step // _SPREAD for step in range(_SPREAD + 1)}
        for layout in (one for one in self._layouts.values() if one.axis is not None):
            limits = {
                huge_shapes.LIMIT * n * unit for n in (1, 2) for unit in (1, layout.dtype.size)
            }
            for limit in (limit for limit in limits if limit < layout.size):
                place = limit % layout.lines.step // layout.width
                places |= {min(place, last), min(place + 1, last)}
        return sorted(places)

    def outputs(self, filler: int) -> dict[str, Array]:
        """In the model's shapes: one of the fillers, and the last block."""
        found = {}
        for name in self.model.judged:
            layout, tensor = self._layouts[self._homes[name]], self._tensors[self._homes[name]]
            starts, size = [0], layout.size
            if layout.axis is not None:
                size, blocks = layout.width, (filler, self.times - 1)
                starts = [line + block * size for line in layout.lines for block in blocks]
            rows = self._device.pieces(tensor.buffer, [tensor.offset + at for at in starts], size)
            found[name] = rows.reshape(-1).view(layout.dtype.numpy).reshape(layout.shape)
        return found

    def damage(self) -> str | None:
        for name, band in self._bands.items():
            buffer = self._tensors[name].buffer
            if band and (self._device.pieces(buffer, [band.start], len(band)) != _BAND).any():
                return f"it writes past the end of {name}"
        return None

    def free(self) -> None:
        for tensor in self._tensors.values():
            tensor.buffer.free()
        # The next worker counts on the memory, and a read waits for all that is queued.
        with suppress(KernelError, UnlaunchableError):
            self.program.read([])

    @property
    def _most(self) -> float:
        return min(self._device.most_bytes, 2**62)

    def _given(self) -> dict[str, Array]:
        given, further = dict(self.model.given), self.model.repeated.period * (self.times - 2)
        return given | {name: moved(given[name], further) for name in self.model.indices}

    def _lay_out(self, given: dict[str, Array]) -> Iterator[tuple[str, _Layout]]:
        contract, repeated = self.contract, self.model.repeated
        for name, shape in repeated.shapes(2).items():
            dtype, axis = contract.dtypes[name], self.model.axes.get(name)
            if name in given:
                shape, held = given[name].shape, given[name].dtype
                known = [one for one in (dtype, *DTYPES.values()) if one.numpy_name == held.name]
                # An array of records is given as bytes.
                dtype = known[0] if known else DTYPES["u8"]
                shape = shape if known else (*shape, held.itemsize)
            if name not in contract.inplace:
                yield name, _Layout(dtype, shape, axis, self.times)
        for name, scratch in contract.scratch.items():
            shape = tuple(whole(length, repeated.case.values) for length in scratch.shape)
            yield name, _Layout(scratch.dtype, shape, None, self.times)

    def _check_the_room(self) -> None:
        sizes = [layout.size for layout in self._layouts.values()]
        if max(sizes) > self._most:
            raise UnlaunchableError(NO_BINDING)
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if needs_the_host(self.kernel) and sum(sizes) * _HOST_COPIES > memory:
            raise UnlaunchableError(NO_MEMORY)

    def _buffer(self, size: int) -> Buffer:
        try:
            return self.program.allocate(size)
        except UnlaunchableError:
            raise UnlaunchableError(NO_MEMORY) from None

    def _allocate(self, name: str, bands: Bands) -> None:
        layout, given = self._layouts[name], self.model.given.get(name)
        end = bands.before + layout.size
        size = max(round_up(end + bands.after, 4), 4)
        records = given is not None and given.ndim != len(layout.shape)
        shape = (layout.size,) if records else layout.whole_shape
        self._tensors[name] = Tensor(self._buffer(size), bands.before, layout.dtype, shape)
        self._bands[name] = range(round_up(end, bands.granule), size)

    def _fill(self, name: str, given: Array | None) -> None:
        layout, tensor = self._layouts[name], self._tensors[name]

        def repeat(start: int, size: int, block: Bytes) -> None:
            if size:
                self._device.repeat(tensor.buffer, tensor.offset + start, size, block[:size])

        band = np.full(2**12, _BAND, np.uint8)
        repeat(-tensor.offset, tensor.offset, band)
        repeat(layout.size, self._bands[name].stop - tensor.offset - layout.size, band)
        if given is None or name not in self.contract.inputs:
            poison = ZERO if name in self.contract.zeroed else NAN
            repeat(0, layout.size, np.full_like(band, poison))
            return
        data = np.frombuffer(given.tobytes(), np.uint8)
        if layout.axis is None:
            repeat(0, layout.size, data)
            return
        width, fillers = layout.width, layout.width * (self.times - 1)
        for line, (filler, last) in zip(layout.lines, data.reshape(-1, 2, width), strict=True):
            repeat(line, fillers, filler)
            repeat(line + fillers, width, last)


def needs_the_host(kernel: LoadedKernel) -> bool:
    """Whether whole tensors would lie in the host's memory."""
    return kernel.on_a_cpu or not isinstance(kernel.program, Piecewise)


class _OnTheHost:
    """`Piecewise` for any program, by whole writes and reads. A buffer is filled to its end."""

    most_bytes = math.inf

    def __init__(self, program: Program) -> None:
        self._program = program
        self._waiting: list[tuple[Buffer, int, int, Bytes]] = []
        self._images: dict[int, Bytes] = {}

    def repeat(self, buffer: Buffer, start: int, size: int, block: Bytes) -> None:
        self._waiting.append((buffer, start, size, block))

    def upload(self) -> None:
        for buffer in {id(buffer): buffer for buffer, *_ in self._waiting}.values():
            own = [(start, size, block) for b, start, size, block in self._waiting if b is buffer]
            image = np.empty(max(start + size for start, size, _ in own), np.uint8)
            for start, size, block in own:
                image[start : start + size] = np.tile(block, -(-size // block.size))[:size]
            buffer.write(image)

    def pieces(self, buffer: Buffer, starts: Sequence[int], size: int) -> Bytes:
        if id(buffer) not in self._images:
            (self._images[id(buffer)],) = self._program.read([buffer])
        return np.stack([self._images[id(buffer)][start : start + size] for start in starts])
