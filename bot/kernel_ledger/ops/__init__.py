"""The catalogue: each op's reference, shapes and input families."""
