"""`python -m kernel_ledger`."""

from kernel_ledger.cli import main

main()
