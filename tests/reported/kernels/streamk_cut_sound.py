"""Stream-K product: the (column tile, k) work is laid end to end and cut among the blocks."""

BLOCKS, TILE, STEP = 20, 16, 128


def cut(block, total, k):
    at = block * total // BLOCKS
    return total if block == BLOCKS else at - at % k % STEP


def run(a, b, out):
    k, n = b.shape
    total = -(-n // TILE) * k
    out[...] = 0
    for block in range(BLOCKS):
        at, stop = cut(block, total, k), cut(block + 1, total, k)
        while at < stop:
            tile, k0 = divmod(at, k)
            cols = slice(tile * TILE, (tile + 1) * TILE)
            k1 = min(k, k0 + stop - at)
            end = k0 + -(-(k1 - k0) // STEP) * STEP  # whole steps; a row is zero past k
            out[:, cols] += a[:, k0:end] @ b[k0:end, cols]
            at += k1 - k0
