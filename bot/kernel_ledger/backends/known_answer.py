"""The launch that shows a device to be healthy, for a back end with a `known_answer` shader."""

from __future__ import annotations

import numpy as np

from kernel_ledger.backends.base import KernelError, Program, Tensor, UnlaunchableError
from kernel_ledger.backends.dispatch import Dispatch, TensorName
from kernel_ledger.core.dtypes import DTYPES


def gives_known_answer(program: Program) -> bool:
    given = np.arange(256, dtype=np.uint32)
    try:
        buffer = program.allocate(given.nbytes)
        buffer.write(given.view(np.uint8))
        step = Dispatch("main", (TensorName("values"),), grid=(given.size // 64, 1, 1))
        program.bind([step], {"values": Tensor(buffer, 0, DTYPES["u32"], given.shape)})()
        (image,) = program.read([buffer])
        buffer.free()
    except (KernelError, UnlaunchableError):
        return False
    return np.array_equal(image.view(np.uint32), 4 * given + 1)
