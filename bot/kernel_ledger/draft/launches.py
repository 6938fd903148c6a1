"""The blocks and grids that kernels are commonly written for."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kernel_ledger.core.expressions import parse
from kernel_ledger.draft.document import Value, guess, listed
from kernel_ledger.draft.source import Source, function_name
from kernel_ledger.ops.model import Op

Block = tuple[int, ...]

_POWERS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_WARP = 32
_COOPERATES = r"__shared__|__shfl|cub::|var\s*<\s*workgroup|subgroup"


@dataclass(frozen=True)
class Grid:
    """Along each of its axes, a workgroup takes `steps[i]` of the `spans[i]` things there are."""

    spans: tuple[str, ...]
    steps: tuple[int, ...]

    @property
    def axes(self) -> list[str]:
        pairs = zip(self.spans, self.steps, strict=True)
        return [f"ceil({span} / {step})" if step > 1 else span for span, step in pairs]


SINGLE = Grid(("1",), (1,))


def blocks(source: Source) -> list[tuple[Block, Value | None]]:
    """The likeliest first, each with its key. A source that fixes its own needs none."""
    if "block" not in source.code.backend.needs:
        return [(source.signature.block or (256,), None)]
    flat = not source.mentions(r"\bthreadIdx\s*\.\s*y\b")
    found: dict[Block, str] = {}
    if threads := _launch_bound(source):
        side = math.isqrt(threads)
        shapes = [(side, side), (_WARP, max(threads // _WARP, 1))]
        found = dict.fromkeys([(threads,)] if flat else shapes, "from __launch_bounds__")
    elif flat:
        for n in source.constants(r"\w*(?:block(?:_?(?:size|dim))?|threads\w*|tpb)"):
            found |= {(n,): "from a constant in the source"} if n % _WARP == 0 else {}
        for n in (256, _WARP, 128, 1024, 512, 64):
            found.setdefault((n,), "a usual size")
    else:
        sides = [n for n in source.constants(r"(?:tile|block)\w*|[bt]s") if n <= 32]
        for block in (*((n, n) for n in sides), (16, 16), (32, 32), (32, 8), (8, 8), (32, 4)):
            found.setdefault(block, "it uses threadIdx.y")
    return [(block, guess(listed(block), reason)) for block, reason in found.items()]


def likeliest(source: Source, op: Op, block: Block, lanes: int) -> Grid:
    """The grid that is written where none can be tried."""
    axes, threads = _axes(op), math.prod(block)
    if op.attends:
        return Grid(tuple(axes[-2::-1]), (1,) * len(axes[1:]))  # a workgroup to each query
    if _is_tiled(op):
        tile = r"(?:b|block|tile)_?{}|tile(?:_?size)?"
        down, across = (source.constants(tile.format(axis)) for axis in axes)
        if (across and down) or max(block[1:], default=1) > 1:
            return Grid(tuple(axes[::-1]), ((across or block)[0], (down or block[1:])[0]))
    elif op.reduced or op.reduced_if:
        return Grid((axes[0],), (1 if source.mentions(_COOPERATES) else threads,))
    return Grid((" * ".join(axes),), (threads * (2 if paired(op) else lanes),))


def paired(op: Op) -> list[str]:
    """The sizes along which the op works on pairs: an input has one element for every two."""
    lengths = {length for one in op.inputs.values() for length in one.shape}
    return [size for size in op.sizes if parse(f"{size} / 2") in lengths]


def grids(op: Op, block: Block) -> list[Grid]:
    """Every way to cut the output's axes into a grid, with either end of them as x."""
    axes, threads = _axes(op), math.prod(block)
    sides = [side * each for side in block for each in (1, 2, 4)]
    narrow = [1, *sides, threads, max(threads // _WARP, 1)]
    wide = [*_POWERS, *narrow]
    each = [threads * k for k in _POWERS[:5]]
    found = list(_cuts([" * ".join(axes)], [[*each, *(wide if len(axes) == 1 else narrow)]]))
    if len(axes) > 1:
        rows, last = " * ".join(axes[:-1]), [*narrow, *each[:3]]
        found += _cuts([rows], [wide])
        found += _cuts([rows, axes[-1]], [wide, wide] if _is_tiled(op) else [narrow, last])
    if len(axes) == 3:
        found += _cuts(axes[:2], [[1], wide])
        found += _cuts(axes, [[1], [1, *block], last])
    return list(dict.fromkeys(found))


def describe(grid: Grid, op: Op, block: Block, group: str) -> Value:
    threads = math.prod(block)
    axes, step = _axes(op), grid.steps[0]
    whole = grid.spans == (" * ".join(axes),)
    thing = "element" if whole and not (op.reduced and len(axes) == 1) else "row"
    thing = "result" if op.reduced_if else thing
    if math.prod(grid.steps) == 1:
        inner = any(span.endswith(axes[-1]) for span in grid.spans) and axes[1:]
        reason = f"a {group} to each {'element' if inner else thing}"
    elif grid.spans[1:]:
        reason = f"a {group} to each tile of {' × '.join(map(str, grid.steps))}"
    elif step == threads:
        reason = f"a thread to each {thing}"
    elif step % threads == 0:
        reason = f"{step // threads} {thing}s to a thread"
    else:
        reason = f"{step} {thing}s to a {group}"
    return guess(listed(grid.axes), reason)


def _axes(op: Op) -> list[str]:
    return op.lengths(next(iter(op.outputs)))


def _is_tiled(op: Op) -> bool:
    """Whether the output's two axes come from different inputs, as a product's do."""
    axes = set(_axes(op))
    return len(axes) == 2 and not any(axes <= set(op.lengths(name)) for name in op.inputs)


def _cuts(spans: Sequence[str], steps: Sequence[Sequence[int]]) -> Iterator[Grid]:
    for chosen in itertools.product(*steps):
        yield Grid(tuple(spans[::-1]), chosen[::-1])
        yield Grid(tuple(spans), chosen)


def _launch_bound(source: Source) -> int | None:
    name = function_name(source.signature.entry)
    bound = rf"__launch_bounds__\s*\(\s*(\w+)\s*[,)][^;{{}}]*?\b{re.escape(name)}\s*\("
    if not (found := re.search(bound, source.text)):
        return None
    return int(found[1]) if found[1].isdecimal() else next(iter(source.constants(found[1])), None)
