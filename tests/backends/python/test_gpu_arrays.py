import ml_dtypes
import numpy as np
import pytest

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.dispatch import Dispatch, Scalar, TensorName
from kernel_ledger.backends.python import runtime as python
from tests.backends.python.launching import BAND, Case

pytestmark = pytest.mark.gpu
X, OUT = TensorName("x"), TensorName("out")
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)

TRITON = """
    import triton
    import triton.language as tl

    @triton.jit
    def double(x, out, n, shift, BLOCK: tl.constexpr):
        i = tl.arange(0, BLOCK)
        tl.store(out + shift + i, 2 * tl.load(x + i, i < n), i < n)

    def main(x, out, n): double[(1,)](x, out, n, 0, BLOCK=8)
    def astray(x, out, n): double[(1,)](x, out, n, 2**42, BLOCK=8)
"""


def test_the_gpu_has_a_slug_a_driver_and_a_compute_capability():
    context = python.connect("python-cuda", None)
    assert context.device.slug.startswith("python-cuda-")
    assert context.device.driver and context.device.cc
    assert context.healthy()


@pytest.mark.parametrize(
    ("arrays", "narrow"),
    [
        ("torch", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]),
        ("cupy", [ml_dtypes.bfloat16]),
    ],
)
def test_a_library_gets_typed_views_and_is_timed_without_its_overhead(load, arrays, narrow):
    source = """
        import time
        def flip(x): return x.T
        def slow(x):
            time.sleep(0.003)
            return x + 1
    """
    program = load(source, arrays=arrays, returns=("out",))
    for dtype in (np.float32, np.float16, np.int64, np.bool_, *narrow):
        x = VALUES.astype(dtype)
        case = Case(program, [Dispatch("flip", (X,))], x=x, out=np.zeros((3, 2), dtype))
        assert case.results()["out"].tobytes() == x.T.tobytes()
        case.free()
    case = Case(program, [Dispatch("slow", (X,))], x=VALUES, out=VALUES)
    assert np.array_equal(case.results()["out"], VALUES + 1)
    assert 0 < min(case.run.seconds() for _ in range(5)) < 0.003
    program.close()


def test_triton_runs_inside_the_bands_and_a_fault_shows_at_the_close(load):
    program = load(TRITON, arrays="torch")
    case = Case(program, [Dispatch("main", (X, OUT, Scalar(7)))], x=VALUES, out=VALUES)
    assert np.array_equal(case.results()["out"], VALUES * 2)
    assert (case.images()["out"][case.tensors["out"].offset + VALUES.nbytes :] != BAND).any()

    program.bind([Dispatch("astray", (X, OUT, Scalar(7)))], case.tensors)()
    with pytest.raises(KernelError, match="illegal memory access"):
        program.close()


def test_a_triton_kernel_needs_no_launcher(load):
    args = {"x": X, "out": OUT, "n": Scalar(6), "shift": Scalar(0), "BLOCK": Scalar(8)}
    step = Dispatch("double", args | {"num_warps": Scalar(1)}, grid=(2, 1, 1))
    case = Case(load(TRITON, arrays="torch"), [step], x=VALUES, out=VALUES)
    assert np.array_equal(case.results()["out"], VALUES * 2)
