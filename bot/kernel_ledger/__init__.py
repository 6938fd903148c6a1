"""Measure GPU kernels against their accuracy claims."""
