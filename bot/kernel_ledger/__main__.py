"""`kernel-ledger`, and `python -m kernel_ledger`: what must be set before anything is imported."""

import gc
import os


def main() -> None:
    # Looking for plug-ins reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # What a command builds lives until it ends, so frequent collections would find nothing.
    gc.set_threshold(1_000_000)
    from kernel_ledger import cli

    try:
        cli.main()
    finally:
        gc.freeze()  # or Python would search it all once more on the way out


if __name__ == "__main__":
    main()
