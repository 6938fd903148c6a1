"""A few lines from a shader's text to its results."""

import numpy as np

from kernel_ledger.backends.base import Tensor
from kernel_ledger.backends.dispatch import Dispatch, Scalar, TensorName
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.core.dtypes import DTYPES

X = "@group(0) @binding(0) var<storage, read> x: array<f32>;\n"
OUT = "@group(0) @binding(1) var<storage, read_write> out: array<f32>;\n"


def main(body, size="1", name="main"):
    return (
        f"@compute @workgroup_size({size})\n"
        f"fn {name}(@builtin(global_invocation_id) id: vec3u) {{ {body} }}\n"
    )


DOUBLE = X + OUT + main("out[id.x] = 2 * x[id.x];")


def argument(value):
    """Plain Python for a contract's `args`: a string names a tensor, and a number is untyped."""
    if isinstance(value, list):
        return tuple(map(argument, value))
    if isinstance(value, dict):
        return {name: argument(item) for name, item in value.items()}
    if isinstance(value, str):
        return TensorName(value)
    return Scalar(value) if isinstance(value, int | float) else value


def step(args, grid=1, entry="main", **defines):
    return Dispatch(entry, argument(args), (grid, 1, 1), defines=defines)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def floats(*values):
    return np.array(values, np.float32)


class Bench:
    def __init__(self, context, root):
        self.context, self.root = context, root

    def load(self, text, files=None, sources=("k.wgsl",), **code):
        write(self.root, {"k.wgsl": text, **(files or {})})
        self.program = self.context.load(self.root, WGPU.code(sources, **code))
        return self

    def tensor(self, array):
        buffer = self.program.allocate(array.nbytes)
        buffer.write(array.view(np.uint8))
        dtype = next(d for d in DTYPES.values() if d.numpy_name == array.dtype.name)
        return Tensor(buffer, 0, dtype, array.shape)

    def read(self, tensor):
        return self.program.read([tensor.buffer])[0].view(tensor.dtype.numpy).tolist()

    def run(self, *steps, **arrays):
        """Launch, and read `out`."""
        arrays = {"x": floats(1, 2, 3, 4), "out": floats(0, 0, 0, 0), **arrays}
        tensors = {name: self.tensor(array) for name, array in arrays.items()}
        self.program.bind(steps, tensors)()
        return self.read(tensors["out"])
