"""CUDA kernels, compiled by nvcc and launched through PyCUDA."""
