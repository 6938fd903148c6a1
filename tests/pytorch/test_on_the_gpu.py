"""PyTorch's own CUDA ops keep version 2's promises, but for those that `narrower.yml` gives up."""

import pytest

from tests.pytorch.kernels import write


@pytest.mark.gpu
@pytest.mark.parametrize("shard", ["1/2", "2/2"])
def test_every_op_that_pytorch_has_passes(repo, shard):
    write(repo.root)
    outcome = repo.check("--shard", shard, "--timeout", 600)
    assert outcome.verdict == "pass", outcome.output
