"""References against mpmath, within 4 f32 ULP, for the tails that float64 might get wrong."""

import itertools
import operator
from dataclasses import replace

import mpmath as mp
import numpy as np
import pytest

from kernel_ledger.cases import pointwise, stress
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.sampling import InputSets, Stream
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import F32
from kernel_ledger.ops.catalogue import CATALOGUE
from kernel_ledger.ops.elementwise import FUNCTIONS
from kernel_ledger.ops.formulas import PRIMITIVES, Formula
from tests.ops.evaluating import evaluator, small_cases

# Enough bits for the remainder of the largest f32 by the smallest, and for 1 + erf(x) at x = −14.
mp.mp.prec = 400

# As the textbooks define them. None of these may read one of the catalogue's formulas.
DEFINITIONS = {
    **{name: getattr(mp, name) for name in PRIMITIVES if hasattr(mp, name)},
    "neg": operator.neg,
    "abs": abs,
    "relu": lambda x: (x + abs(x)) / 2,
    "sign": mp.sign,
    "step": lambda x: int(x > 0),
    "sqr": lambda x: x**2,
    "round": mp.nint,
    "trunc": int,
    "rsqrt": lambda x: mp.power(x, -0.5),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "recip": lambda x: x**-1,
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "sigmoid": mp.sigmoid,
    "silu": lambda x: x * (1 + mp.tanh(x / 2)) / 2,
    "gelu": lambda x: x * (1 + mp.erf(x / mp.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + 0.044715 * x**3))) / 2,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "rem": lambda a, b: a - b * mp.floor(a / b),
    "maximum": max,
    "minimum": min,
    "pow": mp.power,
    "copy": operator.pos,
    "softplus": lambda x: x if x > 20 else mp.log1p(mp.exp(x)),
    "elu": lambda x: x if x > 0 else mp.expm1(x),
    "leaky_relu": lambda x: max(x, x * 0.01),
    "mish": lambda x: x * mp.tanh(mp.log1p(mp.exp(x))) if x < 200 else x,
    "hardsigmoid": lambda x: min(max(x / 6 + 0.5, 0), 1),
    "hardswish": lambda x: x * min(max(x / 6 + 0.5, 0), 1),
    "clamp": lambda x: sorted([-1, x, 1])[1],
    "swiglu": lambda a, b: a * mp.sigmoid(a) * b,
    "geglu": lambda a, b: a * mp.ncdf(a) * b,
}


def ulps(got, true):
    """None where the true value is no f32."""
    if isinstance(true, mp.mpc) or not mp.isfinite(true) or abs(true) > F32.largest:
        return None
    return float(abs(mp.mpf(float(got)) - true)) / floats.ulp(np.array([float(true)]), F32)[0]


def audit(reference, definition, columns):
    with np.errstate(all="ignore"):
        got = reference(columns)
    errors = []
    for place, value in enumerate(got):
        try:
            true = definition(*(mp.mpf(column[place]) for column in columns.values()))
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


def audit_pointwise(op):
    sources, stream = sources_of(op), Stream("audit")
    parts = [
        family.draw(Case({"n": family.length(0)}))
        for family in pointwise.families(op, sources)
        if family.name in ("binades", "ties")
    ]
    parts.append({name: one.range.uniform(stream, 4000) for name, one in sources.items()})
    parts.append(
        {name: one.domain.nearest(stream.signed(4000) * 16) for name, one in sources.items()}
    )
    parts = [(part, stream.below(len(next(iter(part.values()))), 60)) for part in parts]
    columns = {
        name: np.concatenate(
            [*(floats.widened(part[name][i]) for part, i in parts), [e[name] for e in op.edges]]
        )
        for name in sources
    }
    params = {name: tried[0]({}) for name, tried in op.params.items()}
    return audit(lambda inputs: op.builtin(inputs | params), DEFINITIONS[op.name], columns)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name in DEFINITIONS])
def test_an_elementwise_reference_is_right_across_its_range_and_domain(name):
    assert audit_pointwise(CATALOGUE[name]) <= 4


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("gelu", "0.5 * x * (1 + erf(x / sqrt(2)))"),  # it cancels in the left tail
        ("gelu", "gelu_tanh(x)"),
        ("gelu_tanh", "x * sigmoid(sqrt(8 / pi) * (x + 0.04471 * x * x * x))"),
        ("silu", "x * sigmoid(-x)"),
        ("step", "where(x >= 0, 1, 0)"),
        ("round", "floor(x + 0.5)"),
        ("rem", "a - b * trunc(a / b)"),
        ("sub", "b - a"),
    ],
)
def test_the_audit_fails_a_wrong_formula(name, wrong):
    assert audit_pointwise(replace(CATALOGUE[name], builtin=Formula.read(wrong, FUNCTIONS))) > 100


@pytest.mark.parametrize(
    "name", [n for n, arity in PRIMITIVES.items() if arity == 1 and n != "not"]
)
def test_each_function_that_a_formula_may_call_is_right(name):
    x = np.concatenate([np.linspace(-1, 1, 33), np.linspace(-30, 30, 49), [1e-30, -1e-9]])
    assert audit(Formula.read(f"{name}(x)", FUNCTIONS), DEFINITIONS[name], {"x": x}) <= 4


def test_a_formula_passes_its_arguments_to_an_op_in_order():
    columns = {"a": np.linspace(1, 9, 33), "b": np.linspace(3, 2, 33)}
    formula = Formula.read("div(b, a) + sub(a, pow(b, a))", FUNCTIONS)
    assert audit(formula, lambda a, b: b / a + a - b**a, columns) <= 4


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
    "logsumexp": lambda x, **_: [max(row) - mp.log(max(softmax(row))) for row in x],
    "var": lambda x, correction, **_: [
        mp.fsum((row - mean(row)) ** 2) / (len(row) - correction) for row in x
    ],
    "rope": rope,
    "attention": attention,
}


@pytest.mark.parametrize("op", [CATALOGUE[name] for name in TRUE], ids=lambda op: op.name)
def test_a_reference_over_rows_is_right_on_ordinary_and_hard_inputs(op):
    sources = {k: one for k, one in sources_of(op).items() if op.inputs[k].role != "table"}
    sizes = {size: min(length, 6) for size, length in op.small.items()}
    choices = itertools.cycle(itertools.product(*op.params.values()))
    families = [None] * 8 + list(stress.families(op, sources))[::5]
    for turn, (family, choice) in enumerate(zip(families, choices, strict=False)):
        params = {name: value(sizes) for name, value in zip(op.params, choice, strict=True)}
        values, tensors = sizes | params, dict.fromkeys(op.inputs)
        chosen = family.draw(Case(sizes, params, family.name)) if family else {}
        for name, source in sources.items():
            stream, shape = Stream(name, turn), op.shape(name, values)
            drawn = source.range.uniform(stream, np.prod(shape)).reshape(shape)
            tensors[name] = floats.widened(chosen.get(name, drawn))

        got = op.builtin(tensors | values)
        exact = {k: v if v is None else np.vectorize(mp.mpf)(v) for k, v in tensors.items()}
        true = np.ravel(TRUE[op.name](**exact, **values))
        assert got.shape == op.shape("out", values)
        errors = [ulps(a, mp.mpmathify(b)) for a, b in zip(got.ravel(), true, strict=True)]
        assert np.max(errors) <= 4, family and family.name


@pytest.mark.parametrize(
    ("name", "size"), [(name, size) for name, op in CATALOGUE.items() for size in op.independent]
)
def test_a_slice_along_an_independent_size_gives_that_slice_of_the_result(name, size):
    reference, maker, cases = evaluator(name)
    op, case = reference.op, small_cases(cases)[-1]
    tensors = reference.pack(maker.make(case), case.values)[1]

    def last(arrays):
        lengths = {k: [n.term for n in op.tensors[k].shape] for k in arrays}
        return {
            k: v[tuple(slice(-1 if n == size else 0, None) for n in lengths[k])]
            for k, v in arrays.items()
        }

    alone = reference.expected(last(tensors), case.values | {size: 1})
    for output, whole in last(reference.expected(tensors, case.values)).items():
        np.testing.assert_allclose(alone[output], whole, 1e-12, 1e-12)


@pytest.mark.parametrize("x", [[800, -800, np.inf], [800, np.nan], [-800, -745], [800, 709]])
def test_the_short_cut_where_exp_saturates_changes_no_value(x):
    with np.errstate(all="ignore"):
        got = Formula.read("exp(x)", {})({"x": np.array(x, np.float64)})
        np.testing.assert_array_equal(got, np.exp(x))
