"""Whether one condition follows from another, as far as their form shows."""

from __future__ import annotations

from kernel_ledger.core.expressions import Expression, parse


def implies(before: Expression | None, after: Expression | None) -> bool:
    """Whether all that met the earlier condition must meet the later one."""
    earlier = (before or parse(True)).conditions()
    return after is None or all(
        any(_entails(old, new) for old in earlier) for new in after.conditions()
    )


def _entails(old: Expression, new: Expression) -> bool:
    match old.term, new.term:
        case ("==", ("%", a, int() as m), 0), ("==", ("%", b, int() as n), 0) if a == b and n:
            return m % n == 0
        case (op, a, int() | float() as m), (same, b, int() | float() as n) if (op, a) == (same, b):
            return m == n or (op in ("<", "<=") and m < n) or (op in (">", ">=") and m > n)
        case (op, int() | float() as m, a), (same, int() | float() as n, b) if (op, a) == (same, b):
            return m == n or (op in ("<", "<=") and m > n) or (op in (">", ">=") and m < n)
    return old == new
