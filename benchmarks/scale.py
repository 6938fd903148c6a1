"""How time and memory grow with the number of kernels, each with its own source and entry.

python benchmarks/scale.py
"""

import json
import statistics
import sys

from common import COMMAND, ROOT, commit, repository, timed

SIZES = (100, 1000)
CONTRACT = """\
version: 1
kernels:
  k{0}:
    op: softmax
    source: kernels/k{0}.wgsl
    args: [x, out, [u32(rows), u32(cols)]]
    grid: [rows]
    claims: {{max_absolute: 1e-5, max_relative: {0}e-5, bit_stable: true}}
"""
PLAN = """
import pathlib
from kernel_ledger.ledger.plan import plan_checkout
assert plan_checkout(pathlib.Path.cwd(), "main")[1].kernels == ("k1",)
"""


def populate(root, count):
    """The entries are copies of a real one, so that they are as dear to read."""
    source = (ROOT / "kernels/wgsl/softmax.wgsl").read_text()
    real = next(ROOT.glob("contracts/ledger/*/softmax_f32.json"))
    entry = json.loads(real.read_text())
    for index in range(1, count + 1):
        files = {
            f"kernels/k{index}.wgsl": f"{source}// {index}\n",
            f"contracts/k{index}.yml": CONTRACT.format(index),
            f"contracts/ledger/{entry['device']}/k{index}.json": json.dumps(
                entry | {"kernel": f"k{index}"}
            ),
        }
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
    commit(root)
    (root / "kernels/k1.wgsl").write_text(source)


def main():
    commands = {
        "plan a one-kernel pull request": [sys.executable, "-c", PLAN],
        "`check --base`, with that kernel measured": [*COMMAND, "check", "--base", "main"],
        "`status`": [*COMMAND, "status"],
        "`lint`": [*COMMAND, "lint"],
    }
    with repository() as few, repository() as many:
        for root, count in zip((few, many), SIZES, strict=True):
            populate(root, count)
        print(
            f"| | {SIZES[0]} kernels | {SIZES[1]} kernels | time | memory |\n|---|---|---|---|---|"
        )
        for title, command in commands.items():
            runs = [(*timed(command, few), *timed(command, many)) for _ in range(3)]
            a, a_mib, b, b_mib = map(statistics.median, zip(*runs, strict=True))
            cells = f"{a:.2f} s, {a_mib:.0f} MiB | {b:.2f} s, {b_mib:.0f} MiB"
            print(f"| {title} | {cells} | {b / a:.1f}× | {b_mib / a_mib:.1f}× |")


if __name__ == "__main__":
    main()
