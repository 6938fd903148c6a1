"""One case on the device: its tensors between guard bands, launched and read back."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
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
from kernel_ledger.contracts.launch import whole
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.dtypes import DTYPES, DType
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.clock import Clock

# A byte that, repeated, has the same meaning in every float dtype and in any packing of one.
NAN, LARGE, LARGE_NEGATIVE, ZERO = 0xFF, 0x7B, 0xFB, 0x00

MAX_SCRATCH_ELEMENTS = 2**28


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
    """A buffer, and the host's copy of what it holds before a launch."""

    tensor: Tensor
    image: Bytes
    end: int  # of the tensor
    padded: int  # where the kernel's rights end

    def elements(self, image: Bytes) -> Array:
        tensor = self.tensor
        return image[tensor.offset : self.end].view(tensor.dtype.numpy).reshape(tensor.shape)


class LoadedKernel:
    """A contract's code, loaded on a device."""

    def __init__(self, root: Path, contract: Contract, context: Context, clock: Clock) -> None:
        self.contract = contract
        self.context = context
        self.clock = clock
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


def dispatches(contract: Contract, case: Case) -> list[Dispatch]:
    try:
        return [step.at(case.values) for step in contract.steps]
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
        self.steps = dispatches(self.contract, case)
        self._frames: dict[str, _Frame] = {}
        self._homes = {
            name: self.contract.inplace.get(name, name) for name in self.contract.op.outputs
        }

    @property
    def tensors(self) -> dict[str, Tensor]:
        named = {name: name for name in self._frames} | self._homes
        return {name: self._frames[home].tensor for name, home in named.items()}

    def set_up(self, given: Tensors) -> None:
        """An input that is not `given` is left for the caller to fill.

        An output is `given` if it is packed, and its buffer is then like that array.
        """
        contract, scratch = self.contract, scratch_shapes(self.contract, self.case)
        for name, array in given.items():
            if name not in contract.inputs or contract.inputs[name].encode:
                array, dtype = _as_known_dtype(array)
            else:
                dtype = contract.dtypes[name]
            frame = self._add(name, dtype, array.shape)
            frame.elements(frame.image)[...] = array
        for name in (k for k in contract.dtypes if k not in given and k not in contract.inplace):
            self._add(name, contract.dtypes[name], contract.op.shape(name, self.case.values))
        for name, shape in scratch.items():
            self._add(name, contract.scratch[name].dtype, shape)
        self.run = self.kernel.program.bind(self.steps, self.tensors)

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
            frame = self._frames[name]
            frame.elements(frame.image)[...] = array
        self.upload(fill, inputs)

    def upload(self, fill: Fill, names: Collection[str] | None = None) -> None:
        for name in self._frames if names is None else names:
            frame = self._frames[name]
            band = fill.band if fill.only in (None, name) else ZERO
            if name in self.contract.op.outputs:
                # Unlike the inputs' bands, or a stray copy from one to the other would not show.
                band = 0xA5 if fill.poison == NAN else 0x5A
            frame.image[: frame.tensor.offset] = frame.image[frame.end :] = band
            if name not in self.contract.inputs:
                poison = ZERO if name in self.contract.zeroed else fill.poison
                frame.image[frame.tensor.offset : frame.end] = poison
            with self.kernel.clock.kernel():
                frame.tensor.buffer.write(frame.image)

    def free(self) -> None:
        for frame in self._frames.values():
            frame.tensor.buffer.free()

    def _add(self, name: str, dtype: DType, shape: tuple[int, ...]) -> _Frame:
        bands = self.kernel.program.bands(self.steps, name)
        if not bands.after:
            self.kernel.unguarded.add(name)
        end = bands.before + math.prod(shape) * dtype.size
        size = max(round_up(end + bands.after, 4), 4)
        buffer: Buffer = self.kernel.program.allocate(size)
        tensor = Tensor(buffer, bands.before, dtype, shape)
        self._frames[name] = _Frame(
            tensor, np.empty(size, np.uint8), end, round_up(end, bands.granule)
        )
        return self._frames[name]

    def _run_and_read(self, names: Collection[str]) -> dict[str, Bytes]:
        with self.kernel.clock.kernel():
            self.run()
            images = self.kernel.program.read([self._frames[name].tensor.buffer for name in names])
        return dict(zip(names, images, strict=True))

    def _outputs(self, after: Mapping[str, Bytes]) -> dict[str, Array]:
        return {
            name: self._frames[home].elements(after[home]) for name, home in self._homes.items()
        }

    def _damage(self, name: str, after: Bytes) -> str | None:
        frame = self._frames[name]
        start, size = frame.tensor.offset, frame.tensor.dtype.size

        def first_change(begin: int, end: int | None) -> int | None:
            changed = after[begin:end] != frame.image[begin:end]
            return (begin + int(changed.argmax()) - start) // size if changed.any() else None

        if (place := first_change(frame.padded, None)) is not None:
            count = math.prod(frame.tensor.shape)
            return f"it writes past the end of {name}: element {place} of {count}"
        if (place := first_change(0, start)) is not None:
            return f"it writes before the start of {name}: element {place}"
        is_its_own = name not in self.contract.inputs or name in self._homes.values()
        if not is_its_own and (place := first_change(start, frame.end)) is not None:
            was, now = (frame.elements(image).flat[place] for image in (frame.image, after))
            return f"it changes its input {name}: element {place} was {was}, and is now {now}"
        return None


def _as_known_dtype(array: Array) -> tuple[Array, DType]:
    """An encoded tensor may be an array of records, which the kernel gets as bytes."""
    for dtype in DTYPES.values():
        if array.dtype.name == dtype.numpy_name:
            return array, dtype
    return array.reshape(-1).view(np.uint8), DTYPES["u8"]
