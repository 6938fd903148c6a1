"""Whether the Python functions that a contract names are there. No file is run to find out."""

from __future__ import annotations

from kernel_ledger.backends.steps import step_code
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.python_code import read_module
from kernel_ledger.core.tree import Tree


def check_functions(contract: Contract, tree: Tree) -> None:
    for step in contract.steps:
        code = step_code(contract.code, step.sources)
        for function in code.backend.entry_functions(code, [step.entry]):
            _check(contract, tree, function, "entry")
    for function in contract.fingerprint.functions:
        _check(contract, tree, function, "function")


def _check(contract: Contract, tree: Tree, function: Function, noun: str) -> None:
    text = tree.text(function.path)
    try:
        module = read_module(text or "")
    except SyntaxError as error:
        message = f"is not Python: {error.msg}"
        raise CheckError(
            message, file=function.path, line=error.lineno, kernel=contract.name
        ) from None
    name = function.name.partition(".")[0]
    if text is not None and not module.may_define(name):
        public = [one for one in module.definitions if not one.startswith("_")]
        key = "entry" if noun == "entry" else "op" if function in contract.judging_code else None
        raise contract.error(f"in {function.path}: {unknown(noun, name, public)}", key)
