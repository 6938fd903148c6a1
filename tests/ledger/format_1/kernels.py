def neg(x, out):
    out[:] = -x


def off_by_one(x, out):
    x -= 1
    out[:] = -x
