"""What `ops` prints: the catalogue, or one op with a contract to start from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from kernel_ledger.core.dtypes import F32
from kernel_ledger.core.ranges import as_domain, describe
from kernel_ledger.ops.backward import differentiable
from kernel_ledger.ops.formulas import Formula
from kernel_ledger.ops.model import Input, Op, Output
from kernel_ledger.report import figures
from kernel_ledger.report.text import Line, Span, line, span, table


def catalogue(ops: Iterable[Op]) -> Iterator[Line]:
    rows: list[list[str | Span]] = [
        [span(t, "dim") for t in ("op", "range", "claim", "tensors; parameters")]
    ]
    for op in ops:
        data = [one for one in op.inputs.values() if one.role == "data"]
        ranges = dict.fromkeys(describe(one.range) for one in data)
        claims = dict.fromkeys(map(figures.number, op.claim or ()))
        rows.append([span(op.name, "bold"), "; ".join(ranges), " / ".join(claims), _signature(op)])
    yield from table(rows)
    legend = "A tensor in brackets exists only if `args` names it. A claim is absolute / relative."
    yield line(span(f"{legend} `kernel-ledger ops NAME` says more.", "dim"))


def page(op: Op) -> Iterator[Line]:
    yield line(span(op.name, "bold"), f"  {op.builtin}" if isinstance(op.builtin, Formula) else "")
    rows = [[_tensor(op, name), *_facts(one)] for name, one in op.tensors.items()]
    yield from table([[span(t, "dim") for t in ("tensor", "dtype", "role", "values")], *rows])
    facts = [
        *([name, ", ".join(map(str, tried))] for name, tried in op.params.items()),
        *([name, f"= {value}"] for name, value in op.let.items()),
        *([["requires", str(op.requires)]] if op.requires else []),
    ]
    if facts:
        yield line()
        yield from table(
            [[span(t, "dim") for t in ("parameter", "values, the default first")], *facts]
        )
    yield line()
    yield from map(line, example(op))


def example(op: Op) -> Iterator[str]:
    """For a torch function, which needs no launch to be worked out."""
    shown = {size for one in op.inputs.values() for n in one.shape for size in [n.term]}
    args = [*op.inputs, *(size for size in op.sizes if size not in shown), *op.params]
    dtypes = {name: one.dtype or F32 for name, one in op.tensors.items()}
    floats = [one for name, one in op.outputs.items() if dtypes[name].is_float]
    yield from ("version: 2", "kernels:", f"  my_{op.name}:", f"    op: {op.name}")
    yield from ("    source: kernels.py", f"    entry: {op.name}", "    arrays: torch")
    yield from (f"    args: [{', '.join(args)}]", f"    returns: [{', '.join(op.outputs)}]")
    if any(one.gradient for one in floats):
        alone = f"a kernel that is only the backward pass says op: {{backward: {op.name}}}"
        yield f"    gradients: [{', '.join(differentiable(op, dtypes))}]  # {alone}"
        yield "    claims: {max_normwise: 2e-5}  # for f32"
    elif floats and op.claim:
        absolute, relative = map(figures.number, op.claim)
        yield f"    claims: {{max_absolute: {absolute}, max_relative: {relative}}}  # for f32"


def _facts(one: Input | Output) -> list[str]:
    if isinstance(one, Output):
        return [
            str(one.dtype or ""),
            "output",
            "any that is valid" if one.valid and not one.valid_if else "",
        ]
    values = describe(one.range)
    if one.role == "data":
        values += f", stressed in {describe(one.domain or as_domain(one.range), ']')}"
    return [str(one.dtype or ""), one.role, "made for each case" if one.generate else values]


def _tensor(op: Op, name: str) -> str:
    text = f"{name}[{', '.join(op.lengths(name))}]"
    return f"({text})" if op.tensors[name].optional else text


def _signature(op: Op) -> str:
    inputs, outputs = (", ".join(_tensor(op, k) for k in side) for side in (op.inputs, op.outputs))
    params = ", ".join(f"{name} = {tried[0]}" for name, tried in op.params.items())
    return f"{inputs} → {outputs}" + (f"; {params}" if params else "")
