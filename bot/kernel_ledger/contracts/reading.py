"""Every contract in a tree. A mistake costs only the kernel or the file that holds it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial

from kernel_ledger.contracts import matrix
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.resolve import resolve
from kernel_ledger.contracts.resolve_claims import link
from kernel_ledger.contracts.revision import Hasher, Revisions
from kernel_ledger.contracts.schema import FileKeys
from kernel_ledger.core import document
from kernel_ledger.core.document import Map
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import CheckError, Problem
from kernel_ledger.core.reach import Reach
from kernel_ledger.core.tree import Tree
from kernel_ledger.core.validation import Mistake, validate

FOLDER = "contracts"
MAX_KERNELS = 10_000  # in one file
NAME = re.compile(r"[a-z0-9_]{1,120}")

# What each file held, by its path and bytes. A base and a head share nearly all of theirs.
Parsed = dict[tuple[str, bytes | None], list[Contract | Problem]]


@dataclass(frozen=True)
class Contracts:
    kernels: Mapping[str, Contract]
    revisions: Revisions
    problems: tuple[Problem, ...]
    hasher: Hasher

    @cached_property
    def reach(self) -> Callable[[tuple[Function, ...], tuple[str, ...]], Reach]:
        """What some functions can reach, given a `pythonpath`."""
        return cache(partial(Reach, self.hasher.tree))


def read_contracts(tree: Tree, parsed: Parsed | None = None) -> Contracts:
    parsed = {} if parsed is None else parsed
    hasher = Hasher(tree)
    found: dict[str, Contract] = {}
    problems: list[Problem] = []
    for file in _contract_files(tree):
        try:
            key = (file, tree.read(file, document.MAX_BYTES))
            if key not in parsed:
                parsed[key] = list(_read_file(tree, file))
        except CheckError as error:
            problems.append(error.problem)
            continue
        for item in parsed[key]:
            if isinstance(item, Problem):
                problems.append(item)
            elif (first := found.setdefault(item.name, item)) is not item:
                place = f"{first.place.file}:{first.place.line}"
                problems.append(item.error(f"this name is taken at {place}; rename one").problem)

    kernels, revisions = {}, {}
    broken = {problem.kernel for problem in problems}
    for name, contract in sorted(found.items()):
        try:
            for other in broken.intersection(contract.others):
                raise contract.error(f"it is compared with {other}; mend that contract", "claims")
            if name not in broken:
                linked = link(contract, found, hasher)
                revisions[name] = hasher.revision(linked, [found[o] for o in contract.others])
                kernels[name] = linked
        except CheckError as error:
            problems.append(error.problem.model_copy(update={"kernel": name}))
    return Contracts(kernels, Revisions(revisions), tuple(problems), hasher)


def _contract_files(tree: Tree) -> list[str]:
    """Each once, though links may give it several names."""
    files: dict[str, str] = {}
    for file in tree.files(FOLDER):
        if file.endswith((".yml", ".yaml")):
            files.setdefault(tree.real(file) or file, file)
    return list(files.values())


def _read_file(tree: Tree, file: str) -> Iterator[Contract | Problem]:
    data = document.read(tree, file)
    if data is None:
        raise CheckError("is empty; it needs `version: 2` and `kernels`", file=file, line=1)
    try:
        validate(FileKeys, data)
    except Mistake as mistake:
        raise mistake.located(data, file) from None

    kernels = data["kernels"] or Map()
    defaults = [data["defaults"]] if data.get("defaults") else []
    count = 0
    for pattern, own in kernels.items():
        line, name = kernels.lines[pattern], pattern
        keys = document.overlay(*defaults, own) if isinstance(own, Map) else None
        try:
            if keys is None:
                raise Mistake("a kernel is a map of keys such as op, source, args and claims")
            for name, variant in matrix.expand(pattern, keys):
                if (count := count + 1) > MAX_KERNELS:
                    raise CheckError(
                        f"may hold {MAX_KERNELS:,} kernels at most", file=file, line=line
                    )
                if not NAME.fullmatch(name):
                    raise Mistake(
                        "a kernel's name holds only a-z, 0-9 and _, 120 at most; rename it"
                    )
                yield resolve(name, variant, own, data["version"], file, line)
        except Mistake as mistake:
            yield mistake.located(keys, file, line, name[:200]).problem
