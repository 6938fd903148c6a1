"""Compiling, launching and timing kernels. A back end is a package that meets `base.Backend`."""

from __future__ import annotations

import importlib
from typing import cast

from kernel_ledger.backends.base import Backend
from kernel_ledger.core.devices import Platform


def backend(platform: Platform) -> Backend:
    """Import a back end only when it is wanted: each brings a heavy library."""
    return cast(Backend, importlib.import_module(f"{__name__}.{platform.partition('-')[0]}"))
