"""CUDA's devices and compiler. Only `connect` needs PyCUDA."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from kernel_ledger.backends.base import Context, NoDeviceError, Signature
from kernel_ledger.backends.cuda import discovery, nvcc
from kernel_ledger.backends.cuda.arguments import pack
from kernel_ledger.backends.cuda.images import Builder
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.model import Code
from kernel_ledger.core.devices import Device, Platform


def devices(platform: Platform) -> list[Device]:
    return discovery.gpus(platform, nvcc.version())


def connect(platform: Platform, wanted: str | None) -> Context:
    found = devices(platform)
    ordinal = discovery.choose(found, wanted)
    try:
        from kernel_ledger.backends.cuda.program import open_context
    except ImportError as error:
        remedy = "install it with `pip install 'kernel-ledger[cuda]'`"
        raise NoDeviceError(f"PyCUDA can't be imported ({error}); {remedy}") from None
    return open_context(found[ordinal], ordinal)


def compile_only(root: Path, code: Code, steps: Sequence[Dispatch]) -> None:
    builder = Builder(root, code, cc=None)
    builder.check_assembly(steps)
    for step, (_, kernel) in zip(steps, builder.kernels(steps), strict=True):
        pack(kernel, step.args, None)


def signatures(root: Path, code: Code) -> list[Signature]:
    return Builder(root, code, cc=None).signatures()
