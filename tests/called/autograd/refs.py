import torch


def rms_norm(x, weight, eps):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, eps)


def row_sum(x):
    return x.sum(-1)


def another_op(x):
    return x.amax(-1) * 100
