"""One kernel of a temporary repository, opened in this process and ready to be swept."""

import yaml

from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.job import Job, Options
from kernel_ledger.engine.launching import LoadedKernel
from kernel_ledger.engine.running import CaseRunner
from kernel_ledger.sweep import Sweep

EVERY_METRIC = {"max_absolute": 1, "max_relative": 1, "max_ulp": 1}


def contract_of(root, files, **keys):
    text = yaml.safe_dump({"version": 1, "kernels": {"swept": keys}})
    for path, content in {**files, "contracts/swept.yml": text}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    read = read_contracts(DiskTree(root))
    assert not read.problems, read.problems
    return read.kernels["swept"]


def sweep_of(root, contract, exhaustive=True, clock=None):
    platform, clock = contract.code.platform, clock or Clock()
    context = contract.code.backend.runtime.connect(platform, None)
    kernel = LoadedKernel(root, contract, context, clock)
    return Sweep(CaseRunner(Job(root, contract, "", (), (), Options()), kernel, None), exhaustive)


def tallies_after(sweep, cores):
    judge = sweep.runner.judges[0]
    for case, outputs in sweep.candidates(cores):
        judge.confirm(case, outputs)
    return judge.tallies.values()
