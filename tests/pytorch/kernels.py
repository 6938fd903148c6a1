"""Contracts that make a kernel of each of PyTorch's own ops, forward and backward.

    python -m tests.pytorch.kernels FOLDER [torch-cpu]

writes them, with `ops.py`, as a project to check.
"""

import shutil
import sys
from pathlib import Path

import yaml

from kernel_ledger.ops.catalogue import CATALOGUE
from tests.ops.evaluating import DIFFERENTIABLE, floats_of
from tests.pytorch.ops import COMPOSED

# Sizes that no input's shape tells.
SIZES = {"topk": ["k"], "moe_route": ["k"], "group_norm": ["groups"]}
NORMWISE = {"f32": 2e-5, "bf16": 2e-2}
HERE = Path(__file__).parent


def contract(name, dtype, arrays):
    op = CATALOGUE[name]
    args = {key: key for key in (*op.inputs, *op.params, *SIZES.get(name, ()))}
    keys = {"op": name, "source": "ops.py", "entry": "call", "arrays": arrays, "dtype": dtype}
    keys |= {"args": {"op": {"value": name}, **args}, "returns": list(op.outputs)}
    if name == "gqa_attention":  # It has neither of these.
        keys["args"] |= {"softcap": None, "lse": {"value": False}}
        keys["returns"] = ["out"]
    if name in DIFFERENTIABLE:
        keys["gradients"] = floats_of(op)
    if name in DIFFERENTIABLE or name == "adamw":
        keys["claims"] = {"max_normwise": NORMWISE[dtype]}
    return keys


def write(folder, arrays="torch"):
    narrower = yaml.safe_load((HERE / "narrower.yml").read_text())
    kernels = {}
    for name in (name for name in CATALOGUE if name not in COMPOSED):
        for dtype in NORMWISE:
            own = narrower.get(name, {}) | narrower.get(f"{name}_{dtype}", {})
            kernels[f"{name}_{dtype}"] = contract(name, dtype, arrays) | own
    (folder / "contracts").mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump({"version": 2, "kernels": kernels}, sort_keys=False)
    (folder / "contracts/pytorch.yml").write_text(text)
    shutil.copy(HERE / "ops.py", folder)


if __name__ == "__main__":
    write(Path(sys.argv[1]), *sys.argv[2:])
