"""Poison in what the reference ignores. `test_nans.py` has more kernels that must pass it."""

from dataclasses import replace

import pytest

from kernel_ledger.core.problems import CheckError
from tests.claims.probes import contracts, probed


@pytest.mark.parametrize(
    ("kernel", "poison"), [("weighing_prefix", "NaN"), ("lowering_prefix", "1.7e38")]
)
def test_a_kernel_that_reads_spare_slots_fails_memory_and_so_does_the_replay(kernel, poison):
    failed, _ = probed(kernel)
    evidence = failed["memory"]
    assert "the reference ignores x[" in evidence.detail
    assert f"with {poison} placed there" in evidence.detail
    assert probed(kernel, evidence.replay)[0]["memory"].detail == evidence.detail


def test_one_that_skips_them_passes():
    assert probed("selecting_prefix") == ({}, [])


def test_an_element_that_only_this_draw_shuts_out_is_not_ignored():
    assert probed("gate") == ({}, [])


def test_version_1_poisons_nothing():
    contract = replace(contracts()["weighing_prefix"], version=1)
    assert "memory" not in probed(None, contract=contract)[0]


def test_a_replay_on_elements_that_matter_is_an_error():
    with pytest.raises(CheckError, match=r"the reference does not ignore x\[0, 0\]"):
        probed("selecting_prefix", "rows=3,cols=9,@ignored=x:0:0:nan")
