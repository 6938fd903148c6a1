"""This repository, held to its own gate."""

import kernel_ledger
from kernel_ledger.claims.numeric import tightest
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ops.catalogue import CATALOGUE
from tests.repository import ROOT


def test_every_op_ships_for_both_gpus_and_no_claim_is_looser_than_the_catalogues():
    contracts = plan(DiskTree(ROOT)).head.contracts
    for op in CATALOGUE.values():
        for contract in (contracts[f"{op.name}_f32"], contracts[f"{op.name}_f32_cuda"]):
            assert contract.op == op
            assert tightest(contract, "max_absolute", "out").bound <= op.claim[0]
            relative = tightest(contract, "max_relative", "out")
            assert relative is None or relative.bound <= op.claim[1]


def test_the_shipped_wgsl_kernels_pass():
    report = kernel_ledger.check(root=ROOT, backend="wgpu")
    assert report, report.text
