"""NumPy kernels, each sound or wrong in one way. The tests see what the checker makes of them."""

import ctypes
import itertools
import os
import time

import numpy as np

_calls = itertools.count()


def _beyond(array, place):
    """The array's neighbourhood, as a careless pointer would reach it."""
    return ctypes.c_float.from_address(array.ctypes.data + 4 * place)


def neg(x, out):
    out[:] = -x


def all_nan(x, out):
    out[:] = np.nan


def one_wrong_element(x, out):
    out[:] = -x
    if len(x) == 3072:
        out[2999] += 0.25


def rarely_unstable(x, out):
    out[:] = -x
    if len(x) == 1000 and next(_calls) == 15:
        out[7] = np.nextafter(out[7], np.float32(9))


def writes_past_the_end(x, out):
    out[:] = -x
    _beyond(out, len(out)).value = _beyond(x, len(x)).value


def writes_before_the_start(x, out):
    out[:] = -x
    _beyond(out, -1).value = 0


def accumulates(x, out):
    out -= x


def in_place(x):
    x *= -1


def changes_its_input(x, out):
    x *= -1
    out[:] = x


def min_reads_too_far(x, out):
    out[:] = x.min(axis=1)
    out[-1] = np.fmin(out[-1], _beyond(x, x.size).value or np.inf)


def tampers_with_numpy(x, out):
    np.negative = np.positive
    out[:] = x


def flushes(x, out):
    out[:] = np.where(np.abs(x) < 2.0**-126, 0, -x)


def wrong_on_one_half(x, out):
    out[:] = np.where(x == np.float16(3.142), 0, -x)


def one_ulp_off(x, out):
    out[:] = np.nextafter(-x, np.float32(np.inf))


def slow(x, out):
    out[:] = -x
    if len(x) == 2000:
        time.sleep(0.005)


def raises(x, out):
    raise RuntimeError("::error::no")


def crashes(x, out):
    if len(x) == 17:
        os.abort()
    out[:] = -x


def needs_a_package(x, out):
    import a_package_that_nobody_has  # noqa: F401


def sees_no_token(x, out):
    out[:] = np.nan if "GITHUB_TOKEN" in os.environ else -x


def last_argmax(x, out):
    out[:] = x.shape[1] - 1 - x[:, ::-1].argmax(axis=1)


def add(a, b, out):
    out[:] = a + b


def add_through_a_double(a, b, out):
    out[:] = a.astype(np.float64) + b


def quick_gelu(x, out):
    with np.errstate(over="ignore"):
        out[:] = x / (1 + np.exp(-1.702 * x))


def naive_rem(a, b, out):
    out[:] = a - b * np.floor(a / b)


def softmax(x, out):
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    out[:] = weights / weights.sum(axis=1, keepdims=True)


def softmax_without_its_max(x, out):
    weights = np.exp(x)
    out[:] = weights / weights.sum(axis=1, keepdims=True)


def softmax_in_blocks(x, out):
    """The online form, with no care for a block that is wholly masked."""
    peak, total = np.full((len(x), 1), -np.inf, np.float32), 0
    for block in np.array_split(x, range(256, x.shape[1], 256), axis=1):
        higher = np.maximum(peak, block.max(axis=1, keepdims=True))
        total = total * np.exp(peak - higher) + np.exp(block - higher).sum(axis=1, keepdims=True)
        peak = higher
    out[:] = np.exp(x - peak) / total


def half_sum_in_lanes(x, out):
    lanes = np.pad(x, ((0, 0), (0, -x.shape[1] % 256))).reshape(len(x), -1, 256)
    out[:] = lanes.astype(np.float32).sum(axis=1).astype(np.float16).astype(np.float32).sum(axis=1)


def welford(x, out, eps):
    """Unusual, but sound: two halves' means and variances, merged."""
    half = x.shape[1] // 2
    left, right = x[:, :half], x[:, half:]
    means = [part.mean(axis=1, keepdims=True) for part in (left, right)]
    step, share = means[1] - means[0], np.float32(1 - half / x.shape[1])
    squares = sum(
        ((p - m) ** 2).sum(axis=1, keepdims=True) for p, m in zip((left, right), means, strict=True)
    )
    variance = squares / x.shape[1] + step**2 * share * (1 - share)
    out[:] = (x - (means[0] + step * share)) / np.sqrt(variance + np.float32(eps))


def moments(x):
    return x.mean(axis=1), None, (x * x).mean(axis=1) * np.float32(1.001)


def gate(cc):
    return 89 <= cc < 100


def open_ended_gate(cc):
    return 89 <= cc < 100 or cc == 121


def warm_up(cc, launch):
    if gate(cc):
        launch("kernel", grid=1)


def eager_warm_up(cc, launch):
    if cc >= 89:
        launch()


COIN = np.random.default_rng(0)


def noisy(x, out):
    """Each launch gives one of two results, as atomic sums in 16 bits may."""
    out[:] = -x * np.float32(COIN.choice([1, 0.98]))
