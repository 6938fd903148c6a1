"""Files that a measurement read, though the kernel's revision does not hold them."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import Finding
from kernel_ledger.ledger.untried import changed_sources
from kernel_ledger.ledger.verdict import Measurement

_MOST_NAMED = 12


def with_strays(plan: Plan, found: Measurement) -> Measurement:
    """One kernel's measurement, with those files in its record and a warning of them."""
    if not found.traces:
        return found
    (trace,), head = found.traces, plan.head
    contract, hasher = head.contracts[trace.kernel], head.read.hasher
    held = set().union(*(hasher.paths(head.contracts[k]) for k in (trace.kernel, *contract.others)))

    outside = (p for p in trace.opened if (hasher.tree.submodule_of(p) or p) not in held)
    strays = tuple(filter(hasher.tree.holds, outside))
    data = tuple(filter(hasher.tree.holds, trace.reference_opened))
    read = map(hasher.tree.real, (*trace.opened, *contract.code.sources))
    unopened = tuple(sorted(set(changed_sources(plan, contract)).difference(read)))
    files = {"opened": strays, "reference_opened": data, "unopened": unopened}
    found = replace(found, traces=(trace.model_copy(update=files),))
    if not strays:
        return found

    opened = {"opened": {path: hasher.stamp(path) for path in strays}}
    records = tuple(
        r.model_copy(update={"evidence": r.evidence.model_copy(update=opened)})
        if r.kind.vital
        else r
        for r in found.records
    )
    listed = [_as_yaml(path) for path in (*contract.depends, *strays[:_MOST_NAMED])]
    line = f"depends: [{', '.join(listed)}{', …' * bool(strays[_MOST_NAMED:])}]"
    reason = (
        "it reads files that its revision does not hold, so an edit to one is measured only once "
        f"the ledger has its entry; write `{line}`"
    )
    if contract.version > 1:
        message = f"it reads files that its revision does not hold; write `{line}`"
        return Measurement(found.devices, problems=(contract.error(message, "depends").problem,))
    warning = Finding.at(contract, reason, "depends")
    return replace(found, records=records, warnings=(*found.warnings, warning))


def _as_yaml(path: str) -> str:
    return (
        path if re.fullmatch(r"[A-Za-z_][\w./-]*", path) else json.dumps(path, ensure_ascii=False)
    )
