"""The base's promise, to be tried on the head's kernel.

A stricter contract can test less: a wider range or a longer case draws other inputs.
"""

from __future__ import annotations

from dataclasses import replace

from kernel_ledger.contracts.loosening import Change, same_op, shown
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import ranges
from kernel_ledger.core.conditions import implies


def former_promise(change: Change) -> Contract | None:
    """The head's kernel and launch, with the base's cases and bounds.

    What the change loosens openly stays loosened here, so a miss shows a loosening that is hidden.
    None if the head's own cases are the same, since its bounds are then at least as tight.
    """
    old, new = change.old, change.new
    if not same_op(change) or old.dtypes != new.dtypes:
        return None
    inputs = {}
    for name, now in new.inputs.items():
        was = old.inputs[name]
        kept = [key for key, later in now.written.items() if ranges.covers(later, was.written[key])]
        inputs[name] = replace(now, **{f: getattr(was, f) for key in kept for f in _FIELDS[key]})
    edges = set(map(shown, new.edges))
    former = replace(
        new,
        inputs=inputs,
        edges=tuple(edge for edge in old.edges if shown(edge) in edges),
        params={
            name: tuple(value for value in old.params.get(name, ()) if value in tried) or tried
            for name, tried in new.params.items()
        },
        cases=tuple(case for case in old.cases if case in new.cases) or new.cases,
        requires=old.requires if implies(old.requires, new.requires) else new.requires,
    )
    if former.fingerprint == new.fingerprint:
        return None
    carried = {claim.label: claim for one in old.claims if (claim := one.carried(change))}
    # An output that has lost its claim to another metric is still held to that one.
    bounded = {
        name for claim in carried.values() for name in claim.bounded(change.trees.after.kernels)
    }
    for claim in new.claims:
        if not bounded.issuperset(claim.bounded(change.trees.after.kernels)):
            carried.setdefault(claim.label, claim)
    return replace(former, version=min(old.version, new.version), claims=tuple(carried.values()))


_FIELDS = {"range": ("range", "sized_range", "indexes"), "domain": ("domain", "sized_domain")}
