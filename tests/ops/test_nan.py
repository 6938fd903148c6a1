"""What the catalogue makes of a NaN, beside PyTorch."""

import numpy as np
import pytest

from kernel_ledger.ops.catalogue import CATALOGUE

torch = pytest.importorskip("torch")

from tests.gpu.pytorch import ops  # noqa: E402


def by_pytorch(op, tensors, values):
    if op.pointwise or op.name == "matmul":
        return ops.call(op.name, *tensors)
    if op.reduced_if:
        return ops.along_axes(op.name[:-5], *tensors, values["axes"], values["keepdim"])
    if op.params:
        return getattr(ops, op.name)(*tensors, **{name: values[name] for name in op.params})
    return ops.along_rows(op.name, *tensors)


@pytest.mark.parametrize("name", sorted(CATALOGUE.keys() - {"rope"}))
def test_a_nan_in_any_input_comes_out_as_in_pytorch(name):
    op, rng = CATALOGUE[name], np.random.default_rng(0)
    values = {**op.small, **{key: tried[-1](op.small) for key, tried in op.params.items()}}
    for poisoned in op.inputs:
        inputs = {key: rng.uniform(0.5, 2, op.shape(key, values)) for key in op.inputs}
        inputs[poisoned].flat[-1] = np.nan
        with np.errstate(all="ignore"):
            ours = op.builtin({**values, **inputs})
        theirs = by_pytorch(op, map(torch.from_numpy, inputs.values()), values)
        np.testing.assert_allclose(ours, theirs.numpy(), rtol=1e-9, atol=1e-12)
