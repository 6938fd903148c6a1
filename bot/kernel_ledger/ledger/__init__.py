"""Records and where they are kept; which kernels to measure; the verdict."""
