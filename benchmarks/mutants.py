"""How many faulty edits of the shipped WGSL kernels are refused, beside a plain allclose check.

    python benchmarks/mutants.py [--count 400] [--seed 0] [KERNEL…]

The peer runs one model shape on uniform inputs, with the contract's own bounds as its tolerances.
Survivors that `mutants_equivalent.yml` explains are left out of the second pair of figures.
"""

import argparse
import fnmatch
import random
import re
import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.claims.numeric import tightest
from kernel_ledger.claims.parity import Parity
from kernel_ledger.core import floats
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.fills import CALM
from kernel_ledger.engine.job import Job, Options
from kernel_ledger.engine.launching import LoadedKernel
from kernel_ledger.engine.pool import run_jobs
from kernel_ledger.engine.reference import Reference
from kernel_ledger.ledger.plan import plan_checkout

ROOT = Path(__file__).parent.parent
EQUIVALENT = Path(__file__).with_name("mutants_equivalent.yml")


def _scaled(number):
    digits = number.rstrip("f")
    return [f"{float(digits) * 1.01!r}", f"{float(digits) * 2!r}"] if float(digits) else ["1.0"]


def _stepped(number):
    digits, suffix = int(number.rstrip("ui")), number.lstrip("0123456789")
    return [f"{other}{suffix}" for other in (digits - 1, digits + 1) if other >= 0]


SWAPS = {"+": "-", "-": "+", "*": "/", "/": "*", "%": "/", "&&": "||", "||": "&&"}
SWAPS |= {"+=": "=", "-=": "+=", "*=": "=", ">>": "<<", "<<": ">>", "&": "|", "|": "&"}
COMPARISONS = {
    "<": ["<=", ">"],
    "<=": ["<"],
    ">": [">=", "<"],
    ">=": [">"],
    "==": ["!="],
    "!=": ["=="],
}

# For each kind of fault: where it can be made, and what is put there.
FAULTS = {
    "operator": [
        (r"(?<= )(?:&&|\|\||[-+*]=|>>|<<|[-+*/%&|])(?= )", lambda old: [SWAPS[old]]),
        (r"\b(?:min|max)(?=\()", lambda old: ["min" if old == "max" else "max"]),
        (r"\babs(?=\()", lambda old: [""]),
    ],
    "constant": [
        (r"(?<![\w.])\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+)f?(?![\w.])", _scaled),
        (r"(?<![\w.])(?<!e-)(?<!p-)(?<![ep]\+)\d+[ui]?(?![\w.])", _stepped),
    ],
    "comparison": [(r"(?<= )(?:[<>=!]=|[<>])(?= )", COMPARISONS.get)],
    "loop bound": [
        (r"(?<=< )[\w.]+(?=; )", lambda old: [f"{old} - 1", f"{old} + 1", f"min({old}, 1024)"]),
        (r"(?<== )lane(?=; )", lambda old: ["lane + 1"]),
    ],
    "barrier": [(r"\b(?:workgroup|storage)Barrier\(\);", lambda old: [""])],
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    file: str
    line: int
    edited: str

    def __str__(self):
        return f"{Path(self.file).name}:{self.line + 1}: {self.edited.split('//')[0].strip()}"


def mutants_of(file, text):
    for number, line in enumerate(text.split("\n")):
        code = line.split("//")[0]
        if code.lstrip().startswith(("@group", "#", "enable")):
            continue
        for kind, rules in FAULTS.items():
            for pattern, replacements in rules:
                for found in re.finditer(pattern, code):
                    for new in replacements(found[0]):
                        yield Mutant(
                            kind, file, number, line[: found.start()] + new + line[found.end() :]
                        )


def candidates(head, patterns, chance):
    """Every mutant in a random order, each with one of the kernels that use its file."""
    users = {}
    for name, contract in head.contracts.items():
        if contract.code.backend == WGPU and any(fnmatch.fnmatch(name, p) for p in patterns):
            for file in head.read.hasher.sources(contract):
                users.setdefault(file, []).append(contract)
    found = [m for file in sorted(users) for m in mutants_of(file, head.tree.text(file))]
    chance.shuffle(found)
    paired = [(mutant, chance.choice(users[mutant.file])) for mutant in found]
    return sorted(paired, key=lambda pair: pair[0].kind != "barrier")  # too few to leave to chance


def write(root, head, contract, mutant):
    for file in head.read.hasher.sources(contract):
        lines = head.tree.text(file).split("\n")
        if file == mutant.file:
            lines[mutant.line] = mutant.edited
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text("\n".join(lines))


def allclose(root, contract, context):
    """The usual test. Raises KernelError or CheckError if the mutant does not compile."""
    plain, (output, *_) = replace(contract, edges=()), contract.op.outputs
    stated = Cases(plain).stated
    case = max((c for c in stated if c.work <= 2**21), key=lambda c: c.work, default=stated[0])
    reference = Reference(root, plain, Clock())
    given, seen = reference.encode(InputMaker(plain, reference.generate).make(case), case.values)
    with (
        closing(LoadedKernel(root, plain, context, Clock())) as kernel,
        kernel.bind(case, given) as stage,
    ):
        got = floats.widened(stage.launch(CALM).outputs[output])
    claims = (tightest(plain, metric, output) for metric in ("max_relative", "max_absolute"))
    relative, absolute = (claim.bound if claim else 0 for claim in claims)
    return np.allclose(got, reference.expected(seen, case.values)[output], relative, absolute)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("kernels", nargs="*", default=["*"])
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    head = plan_checkout(ROOT)[1].head
    context = WGPU.runtime.connect("wgpu", None)
    jobs, tried = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        for index, (mutant, shipped) in enumerate(
            candidates(head, args.kernels, random.Random(args.seed))
        ):
            claims = tuple(claim for claim in shipped.claims if not isinstance(claim, Parity))
            contract, root = (
                replace(shipped, name=f"m{index}", claims=claims),
                Path(scratch, str(index)),
            )
            write(root, head, contract, mutant)
            try:
                tried[contract.name] = (mutant, shipped.name, not allclose(root, contract, context))
            except (KernelError, CheckError):
                continue
            jobs.append(Job(root, contract, "", (), (), Options(first_miss=True)))
            if len(jobs) == args.count:
                break
        measured = run_jobs(jobs)

    for problem in (problem for one in measured.values() for problem in one.problems):
        print(f"error: {problem}")
    refused = {
        name for name, one in measured.items() if any(r.result == "fail" for r in one.records)
    }
    report(context.device.slug, tried, refused)


def report(device, tried, refused):
    explained = {
        line for lines in yaml.safe_load(EQUIVALENT.read_text()).values() for line in lines
    }
    survivors = {name: tried[name] for name in tried.keys() - refused}
    equivalent = {name for name, (mutant, *_) in survivors.items() if str(mutant) in explained}

    def row(title, names):
        ours, theirs = len(refused & names), sum(tried[name][2] for name in names)
        shares = (f"{n} ({n / max(len(names), 1):.1%})" for n in (ours, theirs))
        print(f"| {title} | {len(names)} | {' | '.join(shares)} |")

    print(f"On {device}:\n\n| mutants | count | kernel-ledger | allclose |\n|---|---|---|---|")
    for kind in FAULTS:
        row(kind, {name for name, (mutant, *_) in tried.items() if mutant.kind == kind})
    row("all that compile", set(tried))
    row("without the equivalent ones", set(tried) - equivalent)
    print("\nSurvivors that are not listed as equivalent:")
    for line in sorted(
        f"{m}    [{k}]" for n, (m, k, _) in survivors.items() if n not in equivalent
    ):
        print(f"  {line}")


if __name__ == "__main__":
    main()
