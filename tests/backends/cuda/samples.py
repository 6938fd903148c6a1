from pathlib import Path

from kernel_ledger.backends.cuda import CUDA
from kernel_ledger.backends.dispatch import Scalar, TensorName

HERE = Path(__file__).parent
KERNELS = CUDA.code(("kernels.cu",))
X, OUT = TensorName("x"), TensorName("out")


def scalars(*values):
    return tuple(map(Scalar, values))


META = {
    "tag": Scalar(2),
    "eps": Scalar(0.1),
    "weights": scalars(0, 4),
    "h": Scalar(0.5),
    "x": X,
    "on": Scalar(True),
    "shape": {"x": Scalar(0), "y": Scalar(-8)},
    "mode": Scalar(1),
}
