"""Measure GPU kernels against their accuracy claims. The names here are the whole public API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernel_ledger.api import Ledger, Report, check
    from kernel_ledger.core.problems import CheckError

__all__ = ["CheckError", "Ledger", "Report", "check"]


def __getattr__(name: str) -> object:
    """On first use, since every process of the package, and every run of pytest, imports this."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"{__name__}.api"), name)
