"""A WGSL kernel's blocks, with their inputs made on the device so that nothing is uploaded."""

from __future__ import annotations

import math
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from kernel_ledger.backends.base import Bytes, Program, Run, Tensor
from kernel_ledger.backends.dispatch import Dispatch, TensorName
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.dtypes import DTYPES, Number
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.launching import ZERO, BoundCase
from kernel_ledger.sweep.space import FILL, Axis, Launches, Space

if TYPE_CHECKING:
    from kernel_ledger.backends.wgpu.program import Program as WgpuProgram

_CODE = WGPU.code(("fill.wgsl",))
_WORKGROUP = 256
_MOST_GROUPS = 2**15  # along one side of a grid
# No name of a contract's has a space in it.
_START = "the start"


def can_fill(contract: Contract) -> bool:
    """fill.wgsl counts in 32 bits."""
    return all(contract.dtypes[name].bits <= 32 for name in contract.inputs)


def launches(bound: BoundCase, space: Space) -> Launches:
    kernel, starts = bound.kernel, range(0, space.total, bound.case.work)
    outputs = {name: bound.tensors[name] for name in kernel.contract.op.outputs}
    buffers = [tensor.buffer for tensor in outputs.values()]
    readbacks = [cast("WgpuProgram", kernel.program).readback(buffers) for _ in range(2)]
    with closing(kernel.context.load(Path(__file__).parent, _CODE)) as filler:
        cursor = _words(filler, [0])
        fill = _bind(filler, bound, space, cursor)

        def queue(index: int) -> None:
            cursor.buffer.write(np.array([starts[index]], np.uint32).view(np.uint8))
            fill()
            bound.run()
            readbacks[index % 2].request()

        with kernel.clock.kernel():
            queue(0)
        for index, start in enumerate(starts):
            with ExitStack() as mapping:
                with kernel.clock.kernel():
                    images = mapping.enter_context(readbacks[index % 2].views())
                    # The next block runs and crosses the bus while the host takes this one.
                    if index + 1 < len(starts):
                        queue(index + 1)
                yield (
                    start,
                    dict(zip(outputs, map(_elements, outputs.values(), images), strict=True)),
                )


def _elements(tensor: Tensor, image: Bytes) -> Array:
    return np.frombuffer(image, tensor.dtype.numpy, math.prod(tensor.shape), tensor.offset)


def _bind(filler: Program, bound: BoundCase, space: Space, cursor: Tensor) -> Run:
    contract, tensors, steps = bound.contract, bound.tensors | {_START: cursor}, []
    for name, tensor in bound.tensors.items():
        if axis := space.axes.get(name):
            spans = f"the spans of {name}"
            tensors[spans] = _words(filler, [number for span in axis.spans for number in span])
            steps.append(_step("inputs", [name, _START, spans], tensor, _order(axis, space)))
        elif name not in contract.inplace:
            byte = ZERO if name in contract.zeroed else FILL.poison
            steps.append(_step("poison", [name], tensor, {"POISON": byte * 0x01010101}))
    return filler.bind(steps, tensors)


def _order(axis: Axis, space: Space) -> dict[str, Number]:
    return {
        "LAST": space.total - 1,
        "STRIDE": axis.stride if axis.count > 1 else 1,
        "COUNT": axis.count if axis.count == 1 or axis.stride * axis.count < space.total else 0,
        "BITS": axis.dtype.bits,
        "IS_FLOAT": axis.dtype.is_float,
        "SPANS": len(axis.spans),
    }


def _step(entry: str, names: list[str], filled: Tensor, defines: dict[str, Number]) -> Dispatch:
    words = math.ceil(math.prod(filled.shape) * filled.dtype.size / 4)
    groups = math.ceil(words / _WORKGROUP)
    grid = min(groups, _MOST_GROUPS), math.ceil(groups / _MOST_GROUPS), 1
    return Dispatch(entry, tuple(map(TensorName, names)), grid, defines={"WORDS": words, **defines})


def _words(filler: Program, numbers: list[int]) -> Tensor:
    data = np.array([number % 2**32 for number in numbers], np.uint32)
    buffer = filler.allocate(data.nbytes)
    buffer.write(data.view(np.uint8))
    return Tensor(buffer, 0, DTYPES["u32"], data.shape)
