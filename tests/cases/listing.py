"""A contract's cases, as lines that two contracts or two releases can be compared by."""

import hashlib

from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.cases.shapes import Cases


def listing(contract, most=2**14):
    """Each case's label and what judges it; and for those of little work, a hash of the inputs."""
    maker, lines = InputMaker(contract), []
    for one in Cases(contract).planned(maker.families):
        tensors = maker.make(one.case) if one.case.work <= most else {}
        held = b"".join(name.encode() + tensors[name].tobytes() for name in sorted(tensors))
        judge = "stress" if one.stress else "numeric"
        lines.append(f"{judge} {one.case.label} {hashlib.sha256(held).hexdigest()[:12]}")
    return lines
