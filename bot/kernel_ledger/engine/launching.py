"""One case on the device: its tensors between guard bands, launched and read back."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from pathlib import Path

import numpy as np

from kernel_ledger.backends.base import (
    Buffer,
    Bytes,
    Context,
    Program,
    Tensor,
    UnlaunchableError,
    round_up,
)
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.layouts import (
    APART,
    Placement,
    Placements,
    buffers_of,
    known_dtype,
    layout_values,
    packed_arrays,
    place,
)
from kernel_ledger.contracts.launch import whole
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DTYPES, DType
from kernel_ledger.core.expressions import layout_of
from kernel_ledger.core.floats import Array
from kernel_ledger.engine import outputs
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.reference import Reference
from kernel_ledger.ops.model import gradient_of

# A byte that, repeated, has the same meaning in every float dtype and in any packing of one.
NAN, LARGE, LARGE_NEGATIVE, ZERO = 0xFF, 0x7B, 0xFB, 0x00

MAX_SCRATCH_ELEMENTS = 2**28
_CACHED = 2**18  # bytes that are compared at a time


@dataclass(frozen=True)
class Fill:
    """What lies round the inputs, and what the outputs hold before the launch."""

    band: int
    poison: int
    only: str | None = None  # if given, the other tensors' bands are zero


@dataclass(frozen=True)
class LaunchResult:
    outputs: Mapping[str, Array]
    damage: str | None  # a write that the kernel had no right to


@dataclass(frozen=True)
class _Frame:
    """A tensor in its buffer, and the host's copy of what that buffer holds before a launch."""

    tensor: Tensor
    placement: Placement
    image: Bytes
    region: slice  # of the buffer: the tensor and its bands. The rest is for other tensors
    granule: int

    @property
    def end(self) -> int:
        return self.tensor.offset + self.placement.span * self.placement.size

    @cached_property
    def gaps(self) -> Array:
        """The places of the bytes that lie between its elements."""
        if self.placement.is_dense:
            return np.empty(0, np.intp)
        between = np.ones(self.end - self.tensor.offset, np.uint8)
        self._bytes(between, 0)[...] = 0
        return self.tensor.offset + np.flatnonzero(between)

    def elements(self, image: Bytes) -> Array:
        """Dense and row-major, however they lie."""
        own = np.ascontiguousarray(self._bytes(image, self.tensor.offset))
        shape = (-1,) if self.placement.records else self.placement.shape
        return own.reshape(-1).view(self.tensor.dtype.numpy).reshape(shape)

    def put(self, array: Array) -> None:
        own = self._bytes(self.image, self.tensor.offset)
        if self.placement.records:
            own[...] = array.reshape(-1).view(np.uint8).reshape(own.shape)
        else:
            own.view(self.tensor.dtype.numpy)[..., 0] = array

    def fill(self, band: int, poison: int | None) -> None:
        image, start = self.image, self.tensor.offset
        if poison is not None:
            image[start : self.end] = poison
        image[self.region.start : start] = image[self.end : self.region.stop] = band
        image[self.gaps] = band

    def _bytes(self, image: Bytes, start: int) -> Bytes:
        """With one more axis, along each element's bytes."""
        one = self.placement
        steps = [stride * one.size for stride in one.strides]
        return np.ndarray((*one.shape, one.size), np.uint8, image, start, (*steps, 1))


class LoadedKernel:
    """A contract's code, loaded on a device."""

    def __init__(self, root: Path, contract: Contract, context: Context, clock: Clock) -> None:
        self.contract = contract
        self.context = context
        self.clock = clock
        self.reference = Reference(root, contract, clock)
        self.unguarded: set[str] = set()  # tensors that could not be given a band
        with clock.kernel():
            self.program: Program = context.load(root, contract.code)

    @property
    def on_a_cpu(self) -> bool:
        code = self.contract.code
        return self.context.device.software or code.platform in code.backend.host_platforms

    @contextmanager
    def bind(self, case: Case, given: Tensors) -> Iterator[BoundCase]:
        bound = BoundCase(self, case)
        try:
            with self.clock.kernel():
                bound.set_up(given)
            yield bound
        finally:
            with self.clock.kernel():
                bound.free()

    def close(self) -> None:
        with self.clock.kernel():
            self.program.close()


def dispatches(
    contract: Contract, case: Case, placements: Placements | None = None
) -> list[Dispatch]:
    try:
        values = case.values
        if names := [name for step in contract.steps for name in step.names if layout_of(name)]:
            values |= layout_values(contract, names, placements or place(contract, case))
        return [step.at(values) for step in contract.steps]
    except ValueError as error:
        raise contract.error(f"at {case.shape}, {error}", "args") from None


def scratch_shapes(contract: Contract, case: Case) -> dict[str, tuple[int, ...]]:
    """Raises `UnlaunchableError` past the limit."""
    try:
        shapes = {
            k: tuple(whole(n, case.values) for n in s.shape) for k, s in contract.scratch.items()
        }
    except ValueError as error:
        raise contract.error(f"at {case.shape}, {error}", "scratch") from None
    if (total := sum(map(math.prod, shapes.values()))) > MAX_SCRATCH_ELEMENTS:
        raise UnlaunchableError(
            f"`scratch` would hold {total:,} elements, and the limit is {MAX_SCRATCH_ELEMENTS:,}"
        )
    return shapes


def check_scratch(contract: Contract, stated: Iterable[Case]) -> None:
    """A boundary case that needs too much is left out. One of the author's is a mistake."""
    for case in stated:
        try:
            scratch_shapes(contract, case)
        except UnlaunchableError as error:
            raise contract.error(f"at {case.shape}, {error}", "scratch") from None


class BoundCase:
    def __init__(self, kernel: LoadedKernel, case: Case) -> None:
        self.kernel = kernel
        self.contract = kernel.contract
        self.case = case
        self._starts: dict[str, Tensor] = {}  # whole buffers, for a kernel that adds the offsets
        self._frames: dict[str, _Frame] = {}
        self._blanks = outputs.blanks(kernel.reference, case.values)
        self._homes = {
            name: self.contract.inplace.get(name, name) for name in self.contract.op.outputs
        }

    @property
    def tensors(self) -> dict[str, Tensor]:
        named = {name: name for name in self._frames} | self._homes
        return {name: self._frames[home].tensor for name, home in named.items()}

    def set_up(self, given: Tensors) -> None:
        """An input that is not `given` is left for the caller to fill."""
        contract = self.contract
        scratch_shapes(contract, self.case)
        dtypes = {**contract.dtypes, **{name: one.dtype for name, one in contract.scratch.items()}}
        packed = packed_arrays(contract, {**given, **self._blanks})
        dtypes |= {name: known_dtype(array) or DTYPES["u8"] for name, array in packed.items()}
        placements = place(contract, self.case, packed)
        self.steps = dispatches(contract, self.case, placements)
        for name, members in buffers_of(contract, placements).items():
            self._add(name, {member: placements[member] for member in members}, dtypes)
        starts = {name: self._starts[k] for name, k in self._homes.items() if k in self._starts}
        self.run = self.kernel.program.bind(self.steps, self.tensors | self._starts | starts)
        for name, array in given.items():  # last, since a case that can't be launched is large
            self._frames[name].put(array)

    def launch(self, fill: Fill) -> LaunchResult:
        self.upload(fill, self._frames)
        after = self._run_and_read(self._frames)
        damage = next(filter(None, (self._damage(name, after[name]) for name in after)), None)
        return LaunchResult(self._outputs(after), damage)

    def repeat(self, fill: Fill) -> Mapping[str, Array]:
        """Launch again after a `launch` that did no damage, so with the inputs as they stand."""
        homes = set(self._homes.values())
        self.upload(fill, [*homes, *self.contract.scratch])
        return self._outputs(self._run_and_read(homes))

    def give(self, inputs: Tensors, fill: Fill) -> None:
        """Put other inputs of the same shapes on the device."""
        for name, array in inputs.items():
            self._frames[name].put(array)
        self.upload(fill, inputs)

    def upload(self, fill: Fill, names: Collection[str] | None = None) -> None:
        names = self._frames if names is None else names
        for name in names:
            band = fill.band if fill.only in (None, name) else ZERO
            if name in self.contract.op.outputs:
                # Unlike the inputs' bands, or a stray copy from one to the other would not show.
                band = 0xA5 if fill.poison == NAN else 0x5A
            poison = ZERO if name in self.contract.zeroed else fill.poison
            self._frames[name].fill(band, None if name in self.contract.inputs else poison)
        for frame in self._one_for_each_buffer(names):
            with self.kernel.clock.kernel():
                frame.tensor.buffer.write(frame.image)

    def free(self) -> None:
        for frame in self._one_for_each_buffer(self._frames):
            frame.tensor.buffer.free()

    def _add(self, name: str, members: Placements, dtypes: Mapping[str, DType]) -> None:
        """One buffer, for the tensors that lie in it in this order."""
        program = self.kernel.program
        aliases = [output for output, home in self._homes.items() if home in members]
        each = [program.bands(self.steps, one) for one in dict.fromkeys([name, *members, *aliases])]
        bands = min(each, key=lambda one: bool(one.after))
        *others, (last_name, last) = members.items()
        if not bands.after:
            self.kernel.unguarded.add(last_name)
        reach = (last.offset + (last.room if bands.after else last.span)) * last.size
        size = max(round_up(bands.before + reach + bands.after, 4), 4)
        buffer: Buffer = program.allocate(size)
        image = np.empty(size, np.uint8)
        ends = (bands.before + (one.offset + one.room) * one.size for _, one in others)
        borders = pairwise([0, *(end + APART // 2 for end in ends), size])
        for (member, one), region in zip(members.items(), starmap(slice, borders), strict=True):
            start, dtype = bands.before + one.offset * one.size, dtypes[member]
            if one.records:
                tensor = Tensor(buffer, start, dtype, (one.span * one.size,))
            else:
                strides = None if one.is_dense else one.strides
                tensor = Tensor(buffer, start, dtype, one.shape, strides)
            self._frames[member] = _Frame(tensor, one, image, region, bands.granule)
        for key in {name, *members}:
            if key in self.contract.buffers or key in self.contract.layouts.from_start:
                dtype = dtypes[key if key in members else next(iter(members))]
                length = round_up((last.offset + last.span) * last.size, dtype.size) // dtype.size
                self._starts[key] = Tensor(buffer, bands.before, dtype, (length,))

    def _one_for_each_buffer(self, names: Iterable[str]) -> list[_Frame]:
        frames = (self._frames[name] for name in names)
        return list({id(frame.image): frame for frame in frames}.values())

    def _run_and_read(self, names: Collection[str]) -> dict[str, Bytes]:
        frames = self._one_for_each_buffer(names)
        with self.kernel.clock.kernel():
            self.run()
            images = self.kernel.program.read([frame.tensor.buffer for frame in frames])
        after = {id(frame.image): image for frame, image in zip(frames, images, strict=True)}
        return {name: after[id(self._frames[name].image)] for name in names}

    def _outputs(self, after: Mapping[str, Bytes]) -> dict[str, Array]:
        found = {k: self._frames[home].elements(after[home]) for k, home in self._homes.items()}
        for name, blank in self._blanks.items():
            packed = found[name].reshape(-1).view(blank.dtype).reshape(blank.shape)
            found[name] = outputs.unpacked(self.kernel.reference, name, packed, self.case.values)
        return found

    def _way_out(self, name: str) -> str:
        """A backward pass may save memory by writing a gradient over what it is done with."""
        contract, op = self.contract, self.contract.op
        fitting = [k for k in op.outputs if name in op.aligned(k) and k not in contract.inplace]
        fitting.sort(key=lambda k: (k != gradient_of(name), not op.is_gradient(k)))
        if not (contract.code.gradients and fitting):
            return ""
        return f"; if callers allow that, say `inplace: {{{fitting[0]}: {name}}}`"

    def _damage(self, name: str, after: Bytes) -> str | None:
        frame = self._frames[name]
        start, size = frame.tensor.offset, frame.tensor.dtype.size

        def first_change(begin: int, end: int) -> int | None:
            for at in range(begin, end, _CACHED):
                part = slice(at, min(at + _CACHED, end))
                if (changed := after[part] != frame.image[part]).any():
                    return (at + int(changed.argmax()) - start) // size
            return None

        rights = round_up(frame.end, frame.granule)
        if (place := first_change(rights, frame.region.stop)) is not None:
            count = (frame.end - start) // size
            return f"it writes past the end of {name}: element {place} of {count}"
        if (place := first_change(frame.region.start, start)) is not None:
            return f"it writes before the start of {name}: element {place}"
        if (changed := frame.gaps[after[frame.gaps] != frame.image[frame.gaps]]).size:
            return f"it writes in a gap of {name}: {(changed[0] - start) // size} past its start"
        is_its_own = name not in self.contract.inputs or name in self._homes.values()
        if not is_its_own and first_change(start, frame.end) is not None:
            was, now = (frame.elements(image).ravel() for image in (frame.image, after))
            place = int((floats.bits(was) != floats.bits(now)).argmax())
            change = f"element {place} was {was[place]}, and is now {now[place]}"
            return f"it changes its input {name}: {change}{self._way_out(name)}"
        return None
