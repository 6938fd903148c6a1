import pytest

from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.ops.catalogue import CATALOGUE
from kernel_ledger.report.op_page import example
from tests.trees import MemoryTree


@pytest.mark.parametrize("op", CATALOGUE.values(), ids=CATALOGUE)
def test_the_example_is_a_contract_for_that_op(op):
    read = read_contracts(MemoryTree({"kernels.py": "", "contracts/k.yml": "\n".join(example(op))}))
    assert not read.problems
    assert read.kernels[f"my_{op.name}"].op.builtin == op.builtin


def test_the_command_shows_one_op_and_suggests_a_name(repo):
    shown = repo.run("ops", "cross_entropy").output
    assert all(
        words in shown for words in ("labels[rows]", "label_smoothing", "gradients: [logits]")
    )
    outcome = repo.run("ops", "cross_entrop")
    assert outcome.code == 2 and "did you mean 'cross_entropy'?" in outcome.output
