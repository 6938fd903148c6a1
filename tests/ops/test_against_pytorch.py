"""Every reference and every gradient, against PyTorch in float64."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from kernel_ledger.engine.outputs import refusal
from kernel_ledger.engine.ties import Ties
from kernel_ledger.ops.catalogue import CATALOGUE
from tests.ops.evaluating import DIFFERENTIABLE, evaluator, small_cases
from tests.pytorch.kernels import SIZES
from tests.pytorch.ops import OPS

HARD = ("ties", "twins", "zeros", "scaled:30", "masked_front:0", "indices:repeats", "indices:ends")


@sdpa_kernel(SDPBackend.MATH)  # On some processors, the fused one drops a NaN.
def in_pytorch(name, op, seen, values):
    tensors = {k: torch.from_numpy(v.copy()) for k, v in seen.items() if not k.startswith("d_")}
    leaves = {k: tensors[k].requires_grad_() for k in op.differentiated}
    found = OPS[name](**tensors, **{k: values[k] for k in (*op.params, *SIZES.get(name, ()))})
    found = dict(op.by_name(found, op.results))
    if incoming := op.incoming(seen):
        sent = [torch.from_numpy(v.copy()).reshape(found[k].shape) for k, v in incoming.items()]
        torch.autograd.backward([found[k] for k in incoming], sent)
        found |= {
            f"d_{k}": torch.zeros_like(v) if v.grad is None else v.grad for k, v in leaves.items()
        }
    return {k: v.detach().numpy().reshape(op.shape(k, values)) for k, v in found.items()}


def audit(name, gradients, optional=True, wrong=None):
    reference, maker, cases = evaluator(name, gradients, optional)
    op, chosen = reference.op, small_cases(cases)
    chosen += [replace(chosen[-1], family=family) for family in HARD if family in maker.families]
    for case in chosen:
        values, seen = case.values, reference.pack(maker.make(case), case.values)[1]
        ours, theirs = reference.expected(seen, values), in_pytorch(wrong or name, op, seen, values)
        ours = Ties(reference, seen, values, ours).nearest(theirs)
        for output, one in op.outputs.items():
            if one.valid:
                assert not refusal(reference, output, seen, theirs, values), case.label
                continue
            # Tables are rounded to f32, and PyTorch keeps the sixth of hardsigmoid in one.
            close = 1e-6 if "cos_table" in seen or name == "hardsigmoid" else 1e-9
            finite = np.isfinite(theirs[output])
            assert finite.any() or case.family != "uniform"
            atol = close * max(np.abs(theirs[output][finite]).max(initial=0), 1)
            np.testing.assert_allclose(
                ours[output][finite],
                theirs[output][finite],
                0,
                atol,
                err_msg=f"{output} {case.label}",
            )


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_results_and_gradients_are_pytorchs(name):
    audit(name, name in DIFFERENTIABLE)
    if any(one.optional for one in CATALOGUE[name].inputs.values()):
        audit(name, name in DIFFERENTIABLE, optional=False)


def test_the_audit_fails_another_op_and_another_gradient(monkeypatch):
    with pytest.raises(AssertionError, match="out"):
        audit("gelu", False, wrong="gelu_tanh")
    monkeypatch.setitem(OPS, "halved", lambda x: (x.softmax(-1) + x.softmax(-1).detach()) / 2)
    with pytest.raises(AssertionError, match="d_x"):
        audit("softmax", True, wrong="halved")


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name != "adamw"])
def test_a_nan_goes_where_it_does_in_pytorch(name):
    reference, maker, cases = evaluator(name, optional=False)
    op = reference.op
    for case in small_cases(cases, count=2):
        for tensor in (k for k, one in op.inputs.items() if one.role == "data"):
            seen = reference.pack(maker.make(case), case.values)[1]
            seen[tensor] = seen[tensor].copy()
            seen[tensor].flat[seen[tensor].size // 2] = math.nan
            ours = reference.expected(seen, case.values)
            for output, theirs in in_pytorch(name, op, seen, case.values).items():
                if not op.outputs[output].valid:
                    np.testing.assert_allclose(ours[output], theirs, 1e-6, 1e-6, err_msg=case.label)
