"""Whether one condition follows from another, as far as their form shows."""

from __future__ import annotations

import operator

from kernel_ledger.core.expressions import Expression, Term

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_HOLDS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


def implies(before: Expression | None, after: Expression | None) -> bool:
    """Whether all that met the earlier condition must meet the later one."""
    return after is None or _entails(before.term if before else True, after.term)


def _entails(old: Term, new: Term) -> bool:
    if old == new:
        return True
    olds, news = _parts("and", old), _parts("or", new)
    if (parts := _parts("and", new))[1:]:
        return all(_entails(old, part) for part in parts)
    if (parts := _parts("or", old))[1:]:
        return all(_entails(part, new) for part in parts)
    if olds[1:] and any(_entails(part, new) for part in olds):
        return True
    if news[1:]:
        return any(_entails(old, part) for part in news)
    return _is_tighter(_number_last(old), _number_last(new))


def _parts(joint: str, term: Term) -> list[Term]:
    if isinstance(term, tuple) and term[0] == joint:
        return [part for operand in term[1:] for part in _parts(joint, operand)]
    return [term]


def _number_last(term: Term) -> Term:
    match term:
        case (str() as op, int() | float() as number, other) if op in _MIRRORED:
            return _MIRRORED[op], other, number
    return term


def _is_tighter(old: Term, new: Term) -> bool:
    match old, new:
        case ("==", ("%", a, int() as m), 0), ("==", ("%", b, int() as n), 0) if a == b and n:
            return m % n == 0
        case ("==", a, int() as m), ("==", ("%", b, int() as n), 0) if a == b and n:
            return m % n == 0
        case (was, a, int() | float() as m), (now, b, int() | float() as n) if a == b:
            same_way = was in ("<", "<=", ">", ">=") and was[0] == now[0] and now in _HOLDS
            if was == "==" and now in _HOLDS:
                return bool(_HOLDS[now](m, n))
            if same_way:
                return bool(_HOLDS[now](m, n)) or (m == n and was == now)
    return old == new
