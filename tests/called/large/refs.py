def top(x):
    return x.max(-1)
