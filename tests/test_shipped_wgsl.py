"""This repository, held to its own gate."""

import pytest

import kernel_ledger
from kernel_ledger.claims.numeric import tightest
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ops.catalogue import CATALOGUE
from tests.repository import ROOT


def test_no_shipped_claim_is_looser_than_the_catalogues():
    contracts = plan(DiskTree(ROOT)).head.contracts
    shipped = [
        (op, contracts[name])
        for op in CATALOGUE.values()
        for name in (f"{op.name}_f32", f"{op.name}_f32_cuda")
        if name in contracts
    ]
    assert len(shipped) >= 102
    for op, contract in shipped:
        assert contract.op.builtin == op.builtin and not contract.op.reference
        for output in contract.op.outputs:
            assert tightest(contract, "max_absolute", output).bound <= op.claim[0]
            relative = tightest(contract, "max_relative", output)
            assert relative is None or relative.bound <= op.claim[1]


@pytest.mark.slow
def test_the_shipped_wgsl_kernels_pass():
    report = kernel_ledger.check(root=ROOT, backend="wgpu")
    assert report, report.text
