"""Measure GPU kernels against their accuracy claims. The names here are the whole public API."""

from kernel_ledger.api import Ledger, Report, check
from kernel_ledger.core.problems import CheckError

__all__ = ["CheckError", "Ledger", "Report", "check"]
