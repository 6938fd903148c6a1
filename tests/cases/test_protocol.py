"""A ledger's entries stand for these very cases, so other cases need another `PROTOCOL`."""

import hashlib

import pytest

from kernel_ledger.contracts.revision import PROTOCOL
from tests.cases.listing import listing
from tests.trees import contract_of

OWN = {"inputs": {"w": ["rows", "cols"], "x": ["cols"]}, "outputs": {"out": ["rows"]}}
CONTRACTS = {
    "unary": {"op": "gelu", "args": ["x", "out"], "dtype": "f16"},
    "binary": {"op": "rem", "args": ["a", "b", "out"]},
    "norm": {"op": "layer_norm", "args": ["x", "weight", "out", "eps"], "dtype": "bf16"},
    "axes": {"op": "sum_axes", "args": ["x", "out", "axes", "keepdim"]},
    "attention": {"op": "attention", "args": ["q", "k", "v", "out", "causal"]},
    "own": {"op": OWN | {"reference": "r.py:f"}, "args": ["w", "x", "out"]},
}

# Never edit a protocol's digests: raise `PROTOCOL`, and replace them with the new one's.
DIGESTS = {
    3: {
        "unary": "f713bb44733cd981",
        "binary": "e84a3ac8398bd6c1",
        "norm": "5b504bf93ac2c49c",
        "axes": "d35532c91f61ade9",
        "attention": "f6bf593c7dcccc0a",
        "own": "27854866da91ec87",
    }
}


@pytest.mark.parametrize("name", CONTRACTS)
def test_cases_change_only_with_the_protocol(name):
    lines = listing(contract_of({"r.py": ""}, grid=[1], **CONTRACTS[name]), most=2**15)
    assert hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16] == DIGESTS[PROTOCOL][name]
