"""The arguments that can send a kernel down another path: constants, and tests of the case.

A remainder is such a test. Tensors and other arithmetic on sizes can't, since a kernel that is
told wrong ones gives a wrong result.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kernel_ledger.backends.dispatch import TensorName
from kernel_ledger.contracts.launch import Computed, Template
from kernel_ledger.contracts.layouts import when_dense
from kernel_ledger.core.expressions import Expression, Term
from kernel_ledger.ops.model import Op

_TESTS = {"<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "where", "%", "&"}

Path = tuple[str | int, ...]
Params = Mapping[Any, Sequence[Expression]]


def switches_differ(old: Template, new: Template, params: Params, op: Op) -> bool:
    """They may move or be renamed, as a signature changes, but not trade places.

    A constant may also give way to one of the `params` that is tried at its value, or to a
    stride or an offset that has its value where tensors are dense.
    """
    before, after = (
        {path: leaf for path, leaf in _leaves(args, ()) if _is_switch(leaf)} for args in (old, new)
    )
    for path, leaf in _leaves(new, ()):
        tried = params.get(leaf.term, ()) if isinstance(leaf, Expression) else ()
        if before.get(path) in tried:
            del before[path]
        elif path in before and _stands_for(leaf, before[path], op):
            del before[path]
            after.pop(path, None)
    if before == after:
        return False
    named = [path for path in before.keys() & after.keys() if isinstance(path[-1], str)]
    return [*before.values()] != [*after.values()] or any(before[p] != after[p] for p in named)


def _stands_for(new: Expression | str, old: Expression | str, op: Op) -> bool:
    if isinstance(new, str) or isinstance(old, str) or old.names or not new.names:
        return False
    dense = when_dense(new, op)
    try:
        return not dense.names and dense({}) == old({})
    except ValueError:
        return False


def _leaves(template: Template, path: Path) -> Iterator[tuple[Path, Expression | str]]:
    if isinstance(template, tuple | Mapping):
        for key, item in enumerate(template) if isinstance(template, tuple) else template.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(template, Computed):
        yield path, template.expression
    elif template is not None and not isinstance(template, TensorName):
        yield path, repr(template)


def _is_switch(leaf: Expression | str) -> bool:
    return isinstance(leaf, str) or not leaf.names or _tests(leaf.term)


def _tests(term: Term) -> bool:
    return isinstance(term, tuple) and (term[0] in _TESTS or any(map(_tests, term[1:])))
