"""Made-up measurements, for the tests of what is decided from them."""

from pathlib import Path

from kernel_ledger.core.devices import Device
from kernel_ledger.engine.job import Job, Options
from kernel_ledger.ledger import store
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ledger.records import Evidence
from kernel_ledger.ledger.verdict import Measurement, judge
from tests.trees import MemoryTree

GPU = Device(slug="wgpu-vulkan-nvidia-card", driver="1.0")
OTHER_GPU = Device(slug="wgpu-vulkan-amd-card", driver="1.0")


def measured(planned, kernels=None, device=GPU, **figures):
    """Every claim holds exactly, but for those that are given a figure."""
    records = []
    for name in planned.kernels if kernels is None else kernels:
        contract = planned.head.contracts[name]
        job = Job(Path(), contract, planned.head.revisions[name], (), (), Options())
        for claim in contract.claims:
            best = claim.bound if claim.name == "speedup" else 0.0
            records.append(job.record(device, claim, figures.get(claim.name, best), Evidence()))
    return Measurement((device,), tuple(records))


def seeded(tree, device=GPU, **figures):
    planned = plan(tree)
    records = measured(planned, device=device, **figures).records
    files = store.changes(planned.head.ledger, planned.head.read, records, prune=False)
    return changed(tree, files)


def changed(tree, files):
    return MemoryTree(tree.contents | files)


def judged(base, head, **figures):
    planned = plan(head, base)
    return judge(planned, measured(planned, **figures), planned.kernels)
