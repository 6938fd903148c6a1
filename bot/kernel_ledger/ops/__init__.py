"""What an op is, and the catalogue: one file to a family, each definition beside its reference.

Planning imports all of this but `arithmetic`, `slopes` and `tracing`, so a reference takes NumPy
from `lazy`.
"""
