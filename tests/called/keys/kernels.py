import numpy as np
import refs


def lookup(table, ids, out):
    out[...] = refs.lookup(table, ids)


def lookup_short_of_the_last(table, ids, out):
    lookup(table, np.minimum(ids, max(len(table) - 2, 0)), out)


def lookup_blind_to_repeats(table, ids, out):
    lookup(table, ids, out)
    if len(ids) > 20 and len(table) > 20 and (ids == ids[0]).all():
        out[1:] = 0


def segment_sums(x, ends, out):
    out[...] = refs.segment_sums(x.astype(np.float64), ends)


def segment_sums_never_empty(x, ends, out):
    starts = np.minimum(np.append(0, ends[:-1]), len(x) - 1)
    segment_sums(x, ends, out)
    out[...] = np.where(starts == ends, x[starts], out)


def argsort(x, order):
    order[...] = np.argsort(x, -1, kind="stable")


def argsort_last_tie_first(x, order):
    order[...] = np.argsort(-x, -1, kind="stable")[:, ::-1]


def argsort_by_rank(x, order):
    """Ties get one rank, so an index is lost."""
    order[...] = 0
    ranks = (x[:, :, None] > x[:, None, :]).sum(-1)
    np.put_along_axis(order, ranks, np.arange(x.shape[1]), -1)


def nibbles(x, q):
    q[...] = refs.pack(refs.levels(x.astype(np.float64)))


def nibbles_swapped(x, q):
    q[...] = refs.pack(refs.levels(x.astype(np.float64)).reshape(-1, 2)[:, ::-1].ravel())


def levels_truncated(x, q):
    q[...] = x * 15


def levels_of_14(x, q):
    q[...] = x * 14


def capped(x, out, mode, cap):
    out[...] = refs.capped(x.astype(np.float64), mode, cap)


def capped_always_summing(x, out, mode, cap):
    capped(x, out, "sum", cap)


def capped_at_zero_for_none(x, out, mode, cap):
    capped(x, out, mode, cap or 0)


def moments(x, big, small):
    big[...], small[...] = refs.moments(x.astype(np.float64)).values()


def moments_1_percent_off(x, big, small):
    moments(x, big, small)
    small *= 1.01


def gated(x, dy, out):
    """It drops the far tail, which is within the floor."""
    x = x.astype(np.float64)
    out[...] = np.where(np.abs(x) < 4, refs.gated(x, dy), -0.0)


def pick(x, labels, out):
    out[...] = refs.pick(x, labels)


def log_of_sum(x, out):
    with np.errstate(all="ignore"):
        out[...] = np.log(x.sum(-1, dtype=np.float64))


def doubled_but_for_77(x, out):
    out[...] = np.where(x == 77, 0, 2 * x)
