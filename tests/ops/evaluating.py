"""A catalogue op's results and gradients, as measuring gets them."""

from functools import cache

from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.reference import Reference
from kernel_ledger.ops.catalogue import CATALOGUE
from tests.repository import ROOT
from tests.trees import contract_of

DIFFERENTIABLE = [
    name
    for name, op in CATALOGUE.items()
    if name not in ("argmax", "argmin", "argsort", "quantize", "adamw")
]


def floats_of(op):
    return [
        name
        for name, one in op.inputs.items()
        if one.role != "table" and (one.dtype is None or one.dtype.is_float)
    ]


@cache
def evaluator(name, gradients=False, optional=True):
    """The reference, the maker of inputs and the cases, for a kernel that is told everything."""
    op = CATALOGUE[name]
    inputs = [k for k, one in op.inputs.items() if optional or not one.optional]
    contract = contract_of(
        {"k.py": ""},
        op=name,
        source="k.py",
        grid=None,
        arrays="torch-cpu",
        args=[*inputs, *op.params],
        returns=list(op.outputs),
        gradients=[k for k in floats_of(op) if k in inputs and gradients],
    )
    return Reference(ROOT, contract, Clock()), InputMaker(contract), Cases(contract)


def small_cases(cases, family="uniform", count=8):
    """At the op's small shape, with parameters that have every value between them."""
    step = max(len(cases.choices) // count, 1) | 1
    return cases.of(family, [cases.op.small], [*cases.choices[::step], cases.choices[-1]])
