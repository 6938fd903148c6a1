"""What the failing cases have in common, such as "only where cols % 4 != 0"."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from kernel_ledger.core.expressions import parse
from kernel_ledger.ops.model import Values


def pattern(
    outcomes: Sequence[tuple[Values, bool]], sizes: Sequence[str], params: Sequence[str]
) -> str | None:
    """A simple condition that every failing case meets, and hardly any passing one."""
    failed = [values for values, held in outcomes if not held]
    passed = [values for values, held in outcomes if held]
    if len(failed) < 2 or len(passed) < 2:
        return None
    true = [
        test
        for test in map(parse, _conditions(failed, passed, sizes, params))
        if all(map(test, failed))
    ]
    strays = {str(test): {i for i, values in enumerate(passed) if test(values)} for test in true}
    singles = {text: len(found) for text, found in strays.items()}
    pairs = {
        f"{a} and {b}": len(strays[a] & strays[b]) for a, b in itertools.combinations(strays, 2)
    }
    for candidates, allowed in (
        (singles, 0),
        (pairs, 0),
        (singles, min(len(failed), len(passed)) // 3),
    ):
        best = min(candidates, key=candidates.__getitem__, default=None)
        if best and candidates[best] <= allowed:
            return f"only where {best}"
    return None


def _conditions(
    failed: Sequence[Values], passed: Sequence[Values], sizes: Sequence[str], params: Sequence[str]
) -> Iterator[str]:
    """The likeliest explanations come first."""
    for name in params:
        tried = dict.fromkeys(values[name] for values in (*failed, *passed))
        if all(isinstance(value, bool) for value in tried):
            yield from (name, f"not {name}")
        elif len(tried) <= 16:
            yield from (f"{name} {sign} {value!r}" for sign in ("==", "!=") for value in tried)
    for size in sizes:
        least, most = (pick(values[size] for values in failed) for pick in (min, max))
        yield f"{size} == {least}"
        yield from (f"{size} % {2**k} {sign} 0" for k in range(1, 13) for sign in ("!=", "=="))
        yield f"{size} > {least - 1}" if least % 2 else f"{size} >= {least}"
        yield f"{size} <= {most}"
    for a, b in itertools.permutations(sizes, 2):
        yield from (f"{a} != {b}", f"{a} < {b}")
