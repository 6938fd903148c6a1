"""Repositories in memory, for the layers that only read files."""

import textwrap

import yaml

from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.tree import Tree, _check_size

SOFTMAX = {
    "op": "softmax",
    "source": "k.wgsl",
    "args": ["x", "out", ["u32(rows)", "u32(cols)"]],
    "grid": ["rows"],
    "claims": {"max_absolute": 1e-5, "max_relative": 1e-5, "bit_stable": True},
}


class MemoryTree(Tree):
    commit = None

    def __init__(self, files):
        self.contents = {
            path: text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            for path, text in sorted(files.items())
            if text is not None
        }

    def read(self, path, limit=2**24):
        if path in self.contents:
            _check_size(path, len(self.contents[path]), limit)
        return self.contents.get(path)

    @property
    def versioned(self):
        return list(self.contents)


def contract_file(**kernels):
    """Each kernel is a softmax with some keys replaced. None removes a key."""
    merged = {
        name: {key: value for key, value in (SOFTMAX | keys).items() if value is not None}
        for name, keys in kernels.items()
    }
    return yaml.safe_dump({"version": 1, "kernels": merged}, sort_keys=False)


def tree_of(files=None, **kernels):
    usual = {"k.wgsl": "fn main() {}", "contracts/k.yml": contract_file(**kernels)}
    return MemoryTree(usual | (files or {}))


def contract_of(files=None, **keys):
    read = read_contracts(tree_of(files, k=keys))
    assert not read.problems, read.problems
    return read.kernels["k"]


def problem_of(files=None, **keys):
    """What is said of a contract with one mistake, which must have a place."""
    (problem,) = read_contracts(tree_of(files, k=keys)).problems
    assert problem.file == "contracts/k.yml" and problem.line
    return problem.message
