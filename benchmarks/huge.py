"""What the probe past 2³¹ elements adds to a CUDA kernel's check. It needs an NVIDIA GPU.

The peer is the same contract, with a `requires` that shuts such tensors out.
"""

import statistics

import yaml
from common import COMMAND, repository, timed

KERNEL = "row_offset_int32_sound"


def main():
    with repository("tests/reported") as first, repository("tests/reported") as second:
        whole, narrow = first / "tests/reported", second / "tests/reported"
        file = narrow / "contracts/row_offset_int32.yml"
        contract = yaml.safe_load(file.read_text())
        contract["defaults"]["requires"] += " and rows * cols < 2147483648"
        file.write_text(yaml.safe_dump(contract))
        check = [*COMMAND, "check", KERNEL]
        timed(check, whole)  # to compile it
        rounds = [(timed(check, narrow)[0], timed(check, whole)[0]) for _ in range(3)]
    without, with_it = map(statistics.median, zip(*rounds, strict=True))
    print(f"without the probe {without:.2f} s, and with it {with_it:.2f} s")


if __name__ == "__main__":
    main()
