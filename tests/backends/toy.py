"""A whole back end in one module. A source lists a polynomial's coefficients, the highest first."""

from dataclasses import dataclass, field

import numpy as np

from kernel_ledger.backends.base import Bands, KernelError
from kernel_ledger.backends.model import Backend, CodeOptions, about
from kernel_ledger.core.devices import Device
from kernel_ledger.core.includes import Closure


@dataclass(frozen=True)
class ToyOptions(CodeOptions):
    gain: float = field(default=1.0, metadata=about("What the polynomial is multiplied by."))


class Toy(Backend):
    name = "toy"
    suffixes = (".poly",)
    platforms = host_platforms = ("toy",)
    options = ToyOptions
    runtime_module = __name__

    def closure(self, tree, code, macros=()):
        return Closure(tree, code.sources)

    def code_of(self, text):
        return text


class Buffer:
    def __init__(self, size):
        self.data = np.zeros(size, np.uint8)

    def write(self, data):
        self.data[:] = data

    def free(self):
        pass


class Program:
    allocate = Buffer

    def __init__(self, root, code):
        try:
            self.coefficients = [float(w) for w in (root / code.sources[0]).read_text().split()]
        except ValueError as error:
            raise KernelError(str(error), code.sources[0], 1) from None
        self.gain = code.options.gain

    def bands(self, steps, tensor):
        return Bands(64, 64)

    def bind(self, steps, tensors):
        x, out = (
            np.ndarray(t.shape, t.dtype.numpy, t.buffer.data, t.offset)
            for t in (tensors[argument.name] for argument in steps[0].args)
        )

        def run():
            out[...] = self.gain * np.polyval(self.coefficients, x.astype(float))

        return run

    def read(self, buffers):
        return [buffer.data.copy() for buffer in buffers]

    def close(self):
        pass

    def opened(self):
        return frozenset()

    def warnings(self):
        return ()

    def compiled(self, spans):
        return set(spans)


class Context:
    device = Device(slug="toy-abacus")
    load = Program

    def healthy(self):
        return True


def connect(platform, wanted):
    return Context()
