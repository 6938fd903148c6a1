"""`matrix`: one kernel for each combination of values, or for each row of a list."""

from __future__ import annotations

import copy
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kernel_ledger.core.document import MAX_BYTES, Map
from kernel_ledger.core.problems import unknown
from kernel_ledger.core.validation import Mistake, at

MAX_COMBINATIONS = 256
_VARIABLE = re.compile(r"\$\{(\w*)\}")


def expand(name: str, data: Map) -> Iterator[tuple[str, Map]]:
    if "matrix" not in data:
        yield name, data
        return
    matrix = data["matrix"]
    count, rows = _rows(matrix)
    if count > MAX_COMBINATIONS or count * len(text := repr(data)) > MAX_BYTES:
        message = (
            f"a matrix may have {MAX_COMBINATIONS} combinations, and 1 MiB written out, at most"
        )
        raise Mistake(message, "matrix")
    if text.count("${") * len(repr(matrix)) > MAX_BYTES:
        raise Mistake("a matrix may be 1 MiB long at most when it is written out", "matrix")
    for values in rows:
        # Macros and C++ types have capitals, and a kernel's name has none.
        lowered = {key: str(value).lower() for key, value in values.items()}
        yield _text(name, lowered), _replace(data, values)


def _rows(matrix: Any) -> tuple[int, Iterable[Mapping[str, Any]]]:
    """How many there are, before any is made."""
    if isinstance(matrix, dict) and all(v and isinstance(v, list) for v in matrix.values()):
        rows = (dict(zip(matrix, row, strict=True)) for row in itertools.product(*matrix.values()))
        return math.prod(map(len, matrix.values())), rows
    if not (matrix and isinstance(matrix, list) and all(isinstance(row, dict) for row in matrix)):
        raise Mistake(
            "`matrix` maps each name to a list of values, as in {T: [f32, f16]}, or is a list of "
            "rows, as in [{T: f32, TOL: 1e-5}, {T: f16, TOL: 1e-3}]",
            "matrix",
        )
    for index, row in enumerate(matrix):
        if odd := ", ".join(sorted(map(str, row.keys() ^ matrix[0].keys()))):
            message = f"this row and the first differ in {odd}; give every row the same names"
            raise Mistake(message, "matrix", index)
    return len(matrix), matrix


def _replace(data: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(data, str):
        whole = _VARIABLE.fullmatch(data)
        return values[whole[1]] if whole and whole[1] in values else _text(data, values)
    if not isinstance(data, dict | list):
        return data
    result = copy.copy(data)  # with its lines
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        with at(key):
            result[key] = _replace(data[key], values)
            if isinstance(result, dict) and isinstance(key, str) and "${" in key:
                result[_text(key, values)] = result.pop(key)
    return result


def _text(text: str, values: Mapping[str, Any]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in values:
            raise Mistake(unknown("matrix name", match[1], values))
        found = values[match[1]]
        return str(found).lower() if isinstance(found, bool) else str(found)

    return _VARIABLE.sub(value, text)
