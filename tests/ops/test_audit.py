"""Every catalogue reference against mpmath, within 4 f32 ULP, tails included."""

import itertools
import operator

import mpmath as mp
import numpy as np
import pytest

from kernel_ledger.cases import stress
from kernel_ledger.cases.pools import POOLS
from kernel_ledger.cases.sampling import InputSets, Stream
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import F32
from kernel_ledger.core.expressions import parse
from kernel_ledger.ops import formulas, references
from kernel_ledger.ops.catalogue import CATALOGUE
from kernel_ledger.ops.elementwise import ELEMENTWISE

# Enough bits for the remainder of the largest f32 by the smallest, and for 1 + erf(x) at x = −14.
mp.mp.prec = 400

EXACT = {
    **{name: getattr(mp, name) for name in formulas.PRIMITIVES if hasattr(mp, name)},
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "neg": operator.neg,
    "not": operator.not_,
    "%": lambda a, b: a - b * mp.floor(a / b),
    "**": mp.power,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "abs": abs,
    "round": mp.nint,
    "trunc": int,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "maximum": max,
    "minimum": min,
    "where": lambda test, a, b: a if test else b,
}

# As the textbooks write them, where the catalogue has rearranged them.
DEFINITIONS = {
    "gelu": "0.5 * x * (1 + erf(x / sqrt(2)))",
    "gelu_tanh": "0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3)))",
}


def ulps(got, true):
    """None where the true value is no f32."""
    if isinstance(true, mp.mpc) or not mp.isfinite(true) or abs(true) > F32.largest:
        return None
    return float(abs(mp.mpf(float(got)) - true)) / floats.ulp(np.array([float(true)]), F32)[0]


def audit(formula, columns, definition=None):
    with np.errstate(all="ignore"):
        got = references.formula(formula, columns)
    errors = []
    for place, value in enumerate(got):
        point = {name: mp.mpf(column[place]) for name, column in columns.items()}
        try:
            true = formulas.evaluate(definition or formula, point, EXACT, mp.mpf)
        except ZeroDivisionError:
            continue
        errors.append(ulps(value, mp.mpmathify(true)))
    judged = [error for error in errors if error is not None]
    assert len(judged) > 20
    return np.max(judged)


def sources_of(op):
    return {
        name: InputSets.of(F32, one.range, one.domain or one.range)
        for name, one in op.inputs.items()
    }


@pytest.mark.parametrize("op", ELEMENTWISE, ids=lambda op: op.name)
def test_an_elementwise_reference_is_right_across_its_range_and_domain(op):
    sources, stream = sources_of(op), Stream("audit")
    parts = [POOLS[name].draw(sources, stream) for name in ("binades", "ties")]
    parts.append({name: one.range.uniform(stream, 4000) for name, one in sources.items()})
    parts.append(
        {name: one.domain.nearest(stream.signed(4000) * 16) for name, one in sources.items()}
    )
    picks = [stream.below(len(next(iter(part.values()))), 60) for part in parts]
    columns = {
        name: floats.widened(
            np.concatenate([p[name][i] for p, i in zip(parts, picks, strict=True)])
        )
        for name in sources
    }
    definition = parse(DEFINITIONS[op.name]) if op.name in DEFINITIONS else None
    assert audit(op.builtin, columns, definition) <= 4


@pytest.mark.parametrize(
    "name", [n for n, arity in formulas.PRIMITIVES.items() if arity == 1 and n != "not"]
)
def test_each_function_that_a_formula_may_call_is_right(name):
    x = np.concatenate([np.linspace(-1, 1, 33), np.linspace(-30, 30, 49), [1e-30, -1e-9]])
    assert audit(parse(f"{name}(x)"), {"x": x}) <= 4


def test_the_audit_fails_a_reference_that_cancels_in_the_tail():
    assert audit(parse(DEFINITIONS["gelu"]), {"x": np.linspace(-12, 0, 49)}) > 1000


def softmax(row):
    weights = [mp.exp(value - max(row)) for value in row]
    return [weight / mp.fsum(weights) for weight in weights]


def rms_norm(row, weight, eps):
    scale = mp.sqrt(mp.fsum(value**2 for value in row) / len(row) + eps)
    return [value / scale * w for value, w in zip(row, weight, strict=True)]


def rope(x, cos_table, sin_table, theta, offset, interleaved, **_):
    out, dim = x.copy(), x.shape[-1]
    for outer, place, i in np.ndindex(*x.shape[:2], dim // 2):
        a, b = (2 * i, 2 * i + 1) if interleaved else (i, i + dim // 2)
        angle = (offset + place) * mp.power(theta, mp.mpf(-2 * i) / dim)
        turned = mp.mpc(x[outer, place, a], x[outer, place, b]) * mp.expj(angle)
        out[outer, place, a], out[outer, place, b] = turned.real, turned.imag
    return out


def attention(q, k, v, scale, causal, **_):
    out = q.copy()
    for head, query in np.ndindex(*q.shape[:2]):
        seen = k.shape[1] - (q.shape[1] - 1 - query) * causal
        weights = softmax([mp.fdot(q[head, query], key) * scale for key in k[head, :seen]])
        out[head, query] = [mp.fdot(weights, column) for column in v[head, :seen].T]
    return out


def over_axes(reduce):
    def reference(x, axes, keepdim, **_):
        groups = {}
        for index in np.ndindex(*x.shape):
            kept = tuple(0 if axes >> axis & 1 else i for axis, i in enumerate(index))
            groups.setdefault(kept, []).append(x[index])
        return [reduce(groups[kept]) for kept in sorted(groups)]

    return reference


def mean(row):
    return mp.fsum(row) / len(row)


REDUCERS = {"sum": mp.fsum, "mean": mean, "max": max, "min": min}
TRUE = {
    **{name: lambda x, f=f, **_: list(map(f, x)) for name, f in REDUCERS.items()},
    **{f"{name}_axes": over_axes(f) for name, f in REDUCERS.items()},
    "argmax": lambda x, **_: [list(row).index(max(row)) for row in x],
    "matmul": lambda a, b, **_: [[mp.fdot(row, column) for column in b.T] for row in a],
    "rms_norm": lambda x, weight, eps, **_: [rms_norm(row, weight, eps) for row in x],
    "layer_norm": lambda x, weight, bias, eps, **_: [
        np.array(rms_norm(row - mean(row), weight, eps)) + bias for row in x
    ],
    "softmax": lambda x, **_: list(map(softmax, x)),
    "log_softmax": lambda x, **_: [list(map(mp.log, softmax(row))) for row in x],
    "rope": rope,
    "attention": attention,
}


@pytest.mark.parametrize(
    "op", [op for op in CATALOGUE.values() if op not in ELEMENTWISE], ids=lambda op: op.name
)
def test_a_reference_over_rows_is_right_on_ordinary_and_hard_inputs(op):
    sources = {k: one for k, one in sources_of(op).items() if op.inputs[k].role != "table"}
    sizes = {size: min(length, 6) for size, length in op.small.items()}
    choices = itertools.cycle(itertools.product(*op.params.values()))
    families = [None] * 8 + list(stress.families(op, sources).values())[::5]
    for turn, (family, choice) in enumerate(zip(families, choices, strict=False)):
        values = sizes | {name: value(sizes) for name, value in zip(op.params, choice, strict=True)}
        tensors = dict.fromkeys(op.inputs)
        for name, source in sources.items():
            stream, shape = Stream(name, turn), op.shape(name, values)
            drawn = source.range.uniform(stream, np.prod(shape)).reshape(shape)
            if family and name in family.makers:
                drawn = family.draw(op, name, source, values, stream)
            tensors[name] = floats.widened(drawn)

        reference, names = references.REFERENCES[op.builtin], tensors | values
        asked = reference.__code__.co_varnames[: reference.__code__.co_argcount]
        got = reference(**{name: names[name] for name in asked})
        exact = {k: v if v is None else np.vectorize(mp.mpf)(v) for k, v in tensors.items()}
        true = np.ravel(TRUE[op.name](**exact, **values))
        assert got.shape == op.shape("out", values)
        errors = [ulps(a, mp.mpf(b)) for a, b in zip(got.ravel(), true, strict=True)]
        assert np.max(errors) <= 4, family and family.name


@pytest.mark.parametrize("x", [[800, -800, np.inf], [800, np.nan], [-800, -745], [800, 709]])
def test_the_short_cut_where_exp_saturates_changes_no_value(x):
    with np.errstate(all="ignore"):
        got = references.formula(parse("exp(x)"), {"x": np.array(x, np.float64)})
        np.testing.assert_array_equal(got, np.exp(x))
