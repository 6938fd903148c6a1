"""What an op is, and the catalogue: one file to a family, each definition beside its reference.

Planning imports all of this but `arithmetic`, so a reference imports NumPy when it is called.
"""
