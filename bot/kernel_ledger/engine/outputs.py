"""Outputs that are not compared as they stand: packed ones, and those with many right answers."""

from __future__ import annotations

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.helpers import as_array, shaped, wrong_result
from kernel_ledger.engine.reference import Reference
from kernel_ledger.ops.model import Helper, Values


def blanks(reference: Reference, values: Values) -> dict[str, Array]:
    """For each packed output, an array like its buffer."""
    op, dtypes = reference.op, reference.contract.dtypes
    return {
        name: reference.helpers.array(
            one.encode, values, np.ones(op.shape(name, values), dtypes[name].numpy)
        )
        for name, one in op.outputs.items()
        if one.encode
    }


def unpacked(reference: Reference, name: str, packed: Array, values: Values) -> Array:
    """In the output's own shape and dtype."""
    op = reference.op
    decode = op.outputs[name].decode
    assert decode
    plain = shaped(decode, reference.helpers.array(decode, values, packed), op.shape(name, values))
    return floats.rounded(plain, reference.contract.dtypes[name])


def refusal(
    reference: Reference, name: str, seen: Tensors, outputs: Tensors, values: Values
) -> str | None:
    """What the output's `valid` has against it, if anything."""
    valid = reference.op.outputs[name].valid
    assert valid
    try:
        verdict = _verdict(reference, valid, seen, outputs, values)
    except CheckError as error:
        # A wild index makes the soundest check raise, as may whatever else a kernel can write.
        if _takes_the_reference(reference, valid, seen, values):
            return f"{name} is not valid: on it, {error.problem.message}"
        raise
    if verdict.all():
        return None
    if not verdict.ndim:
        return f"{name} is not valid: {valid} gives False"
    first = [int(place) for place in np.unravel_index(verdict.argmin(), verdict.shape)]
    count = f"{np.count_nonzero(~verdict):,} of {verdict.size:,} places"
    return f"{name} is not valid: {valid} gives False in {count}, first at {first}"


def _verdict(
    reference: Reference, valid: Helper, seen: Tensors, outputs: Tensors, values: Values
) -> Array:
    got = {name: reference.as_seen(name, array) for name, array in outputs.items()}
    verdict = as_array(valid, reference.helpers.call(valid, reference.names(seen, values) | got))
    if verdict.dtype != bool:
        raise wrong_result(valid, f"{verdict.dtype}, not a bool or an array of them")
    return verdict


def _takes_the_reference(
    reference: Reference, valid: Helper, seen: Tensors, values: Values
) -> bool:
    """Whether the function runs on right answers, or on zeros where the reference has none."""
    dtypes = reference.contract.dtypes
    right = {k: floats.rounded(v, dtypes[k]) for k, v in reference.expected(seen, values).items()}
    try:
        _verdict(reference, valid, seen, right, values)
    except CheckError:
        return False
    return True
