"""Running kernels on cases, and comparing what they give with the reference."""
