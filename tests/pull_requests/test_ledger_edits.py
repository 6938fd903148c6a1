"""The ledger can't be improved by hand."""

import json

import pytest

from tests.pull_requests.gate import SQUARE, SQUARE_PY, contract

ENTRY = "contracts/ledger/python-cpu/k.json"
# Few enough values to sweep in a moment, and too many for a sample to hold.
NARROW = contract(SQUARE, cases=[{"n": 2**16}], requires=None, inputs={"x": {"range": [1, 1.5]}})
NEEDLE = SQUARE_PY + "    out[x == 1.2345678806304932] += 1\n"


def edited(gate, change):
    entry = json.loads(gate.repo.read(ENTRY))
    change({record["claim"]: record for record in entry["records"]})
    return {ENTRY: json.dumps(entry)}


def test_a_needle_that_a_sweep_found_cannot_be_dropped(gate):
    assert gate.base(NARROW | {"k.py": NEEDLE}, "seed", "--exhaustive").code == 1
    found = gate.repo.read(ENTRY)

    def forget(records):
        for record in records.values():
            record["evidence"].pop("worst", None)

    outcome = gate.propose(edited(gate, forget))
    assert (outcome.code, "a miss is lost" in outcome.output) == (3, True)
    other = {"contracts/ledger/python-cpu/gone.json": found.replace('"k"', '"gone"')}
    outcome = gate.propose({ENTRY: None} | other)
    assert (outcome.code, "failing entry for python-cpu was deleted" in outcome.output) == (3, True)

    assert gate.repo.run("seed").code == 0  # a sample misses it
    assert gate.propose({}).code == 1
    assert gate.propose({"k.py": NEEDLE + "# the same\n", ENTRY: None} | other).code == 1
    assert gate.propose({"k.py": SQUARE_PY}).code == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record.update(measured=0),
        lambda record: record.update(measured=record["measured"] * 0.9),
        lambda record: record["evidence"].update(coverage="exhaustive"),
        lambda record: record["evidence"].update(coverage="exhaustive", swept=2**22),
        lambda record: record["evidence"].update(cases=10**6),
        lambda record: record["evidence"].update(ranges={"x": "all"}),
    ],
)
def test_an_entry_that_shows_more_than_was_measured_is_refused(gate, change):
    gate.base(NARROW | {"k.py": NEEDLE}, "seed")
    assert gate.propose(edited(gate, lambda records: change(records["max_absolute"]))).code == 1


@pytest.mark.parametrize("flags", [(), ("--exhaustive",)])
def test_an_entry_that_was_seeded_honestly_passes(gate, flags):
    gate.base(NARROW | {"k.py": SQUARE_PY}, "seed")
    gate.write({"k.py": SQUARE_PY.replace("x * x", "x**2")})
    gate.repo.run("seed", *flags)
    outcome = gate.propose({})
    coverage = outcome.record("k", "max_absolute")["evidence"]["coverage"]
    assert (outcome.code, coverage) == (0, "exhaustive" if flags else "sampled")


def test_a_forged_entry_planted_ahead_of_its_kernel_is_refused_when_that_arrives(gate):
    later = SQUARE_PY.replace("x * x", "x**2")
    gate.write(NARROW | {"k.py": later})
    gate.repo.run("seed")
    forged = edited(gate, lambda records: records["max_absolute"].update(measured=0))
    gate.base(forged | {"k.py": SQUARE_PY})
    outcome = gate.propose({"k.py": later})
    assert (outcome.code, len(outcome.results["forgeries"])) == (1, 1)
