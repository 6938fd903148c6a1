import math

import pytest

from kernel_ledger.core.devices import Device
from kernel_ledger.ledger.merge import judge_results
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ledger.selection import Shard, select
from kernel_ledger.ledger.store import path_of
from kernel_ledger.ledger.verdict import Measurement, judge
from tests.ledger.figures import GPU, OTHER_GPU, changed, judged, measured, seeded
from tests.trees import MemoryTree, contract_file, tree_of

ENTRY = path_of(GPU.slug, "k")
SETTINGS = ".github/kernel-ledger.yml"
BASE = seeded(tree_of({"idle.wgsl": ""}, k={}, idle={"source": "idle.wgsl"}), max_absolute=1e-7)
EDITED = changed(BASE, {"k.wgsl": "edited"})
LOOSER = changed(BASE, {"contracts/k.yml": BASE.text("contracts/k.yml").replace("1.0e-05", "1e-3")})
BROKEN = {"contracts/broken.yml": "version: 1\nkernels: {x: {}}"}


def test_only_a_kernel_whose_revision_changed_is_planned():
    assert plan(changed(BASE, {"README.md": "words"}), BASE).kernels == ()
    assert plan(EDITED, BASE).kernels == ("k",)
    assert plan(EDITED).kernels == ("idle", "k")


@pytest.mark.parametrize(
    ("before", "after", "everything"),
    [
        ({}, {SETTINGS: "self_approval: true"}, True),
        ({}, {".github/workflows/a.yml": "steps:\n- uses: them/kernel-ledger@v1"}, True),
        (
            {".github/workflows/a.yml": "steps:\n- uses: them/kernel-ledger@v1"},
            {".github/workflows/a.yml": None},
            True,
        ),
        ({"action.yml": "name: kernel-ledger"}, {".github/workflows/a.yml": "- uses: ./"}, True),
        ({}, {".github/workflows/docs.yml": "# not kernel-ledger\n- run: make docs"}, False),
        ({SETTINGS: "measure_all_on: [toolchain/**]"}, {"toolchain/a/b.txt": "2"}, True),
        ({SETTINGS: "measure_all_on: [toolchain/**]"}, {"docs/b.txt": "2"}, False),
    ],
)
def test_a_change_to_the_gate_or_to_a_listed_path_plans_every_kernel(before, after, everything):
    base = changed(BASE, before)
    assert plan(changed(base, after), base).kernels == (("idle", "k") if everything else ())


def test_an_error_that_grew_inside_its_claim_is_shown_and_passes():
    judgement = judged(BASE, EDITED, max_absolute=1e-5)
    row = judgement.rows[0]
    assert judgement.verdict == "pass"
    assert (row.before.measured, row.after.measured, row.share, row.stale) == (1e-7, 1e-5, 1, False)


@pytest.mark.parametrize("figure", [1.0000001e-5, math.inf, math.nan, None, -1])
def test_a_record_beyond_its_claim_is_refused(figure):
    assert judged(BASE, EDITED, max_absolute=figure).verdict == "refused"


def test_a_refusal_comes_before_an_error_and_an_error_before_an_approval():
    assert judged(BASE, LOOSER).verdict == "needs_approval"
    assert judged(BASE, changed(LOOSER, BROKEN)).verdict == "error"
    assert judged(BASE, changed(LOOSER, BROKEN), memory=1).verdict == "refused"


@pytest.mark.parametrize(
    "files",
    [
        {ENTRY: "<<<<<<< HEAD"},
        {ENTRY: BASE.text(ENTRY).replace('"version": 1', '"version": 2')},
        {path_of(OTHER_GPU.slug, "k"): BASE.text(ENTRY)},
        {SETTINGS: "aprovers: [a]"},
    ],
)
def test_an_unreadable_entry_or_setting_at_the_head_is_an_error(files):
    judgement = judged(BASE, changed(BASE, files))
    assert (judgement.verdict, judgement.results.errors[0].file) == ("error", *files)


def test_not_measured_is_never_passed():
    planned = plan(EDITED, BASE)
    whole = measured(planned)
    assert judge(planned, Measurement(), ["k"]).verdict == "error"
    assert judge(planned, Measurement(whole.devices, whole.records[1:]), ["k"]).verdict == "error"
    assert judge(plan(MemoryTree({})), Measurement(), []).verdict == "error"


def test_an_entry_that_is_seeded_honestly_passes():
    assert judged(BASE, seeded(EDITED)).verdict == "pass"


def test_a_failing_entry_forged_into_a_pass_is_measured_and_refused():
    base = seeded(BASE, max_absolute=1.0)
    assert plan(base, base).kernels == ()
    judgement = judged(base, changed(base, {ENTRY: BASE.text(ENTRY)}), max_absolute=1.0)
    assert (judgement.verdict, judgement.results.forgeries[0].file) == ("refused", ENTRY)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"bound": 1e-05', '"bound": 1e-09'),
        ('"bit_stable"', '"guard"'),
        ('"measured": 1e-07', '"measured": 9'),
    ],
)
def test_an_entry_edited_away_from_the_measurement_is_refused_though_the_kernel_is_sound(old, new):
    assert (
        judged(BASE, changed(BASE, {ENTRY: BASE.text(ENTRY).replace(old, new)})).verdict
        == "refused"
    )


def test_a_stale_baseline_is_labelled_and_does_not_affect_the_verdict():
    base = changed(seeded(BASE, max_absolute=1.0), {"k.wgsl": "edited since"})
    judgement = judged(base, changed(base, {"k.wgsl": "and again"}))
    assert judgement.verdict == "pass"
    assert all(row.stale for row in judgement.rows)


def test_a_new_driver_is_reported():
    planned = plan(EDITED, BASE)
    judgement = judge(planned, measured(planned, device=Device(slug=GPU.slug, driver="2.0")), ["k"])
    assert [(c.before.driver, c.after.driver) for c in judgement.driver_changes] == [("1.0", "2.0")]


def test_a_waived_miss_passes_and_says_so():
    base = tree_of(k={"waive": {"stress": "callers clamp"}})
    judgement = judged(base, changed(base, {"k.wgsl": "edited"}), stress=math.inf)
    assert (judgement.verdict, judgement.rows[0].after.result) == ("pass", "waived")


def test_a_kernel_that_fits_no_device_needs_approval_when_it_changes_and_must_have_compiled():
    base = tree_of(k={"devices": "89 <= cc < 100"})
    planned = plan(changed(base, {"k.wgsl": "edited"}), base)
    compiled = Measurement((GPU,), compiled=planned.head.revisions)
    assert judge(planned, compiled, ["k"]).verdict == "needs_approval"
    assert judge(planned, Measurement((GPU,)), ["k"]).verdict == "error"


def test_shards_deal_every_kernel_once_and_part_the_dear_ones():
    dear = {"cases": [{"rows": 8192, "cols": 8192}]}
    planned = plan(tree_of(a=dear, b=dear, **{f"k{i}": {} for i in range(8)}))
    shards = [select(planned, shard=Shard(index, 2)) for index in (1, 2)]
    assert sorted(shards[0] + shards[1]) == sorted(planned.kernels)
    assert [(shard[0], len(shard)) for shard in shards] == [("a", 5), ("b", 5)]


class TestMergedResults:
    planned = plan(EDITED, BASE)

    def results(self, shard="1/1", **figures):
        return judge(self.planned, measured(self.planned, **figures), ["k"], shard).results

    def verdict(self, *files, planned=planned):
        return judge_results(planned, files, allow_software=False).verdict

    def test_honest_results_pass(self):
        assert self.verdict(self.results()) == "pass"

    def test_each_figure_is_judged_against_the_contracts_own_bound(self):
        results = self.results(max_absolute=0.5)
        records = [r.model_copy(update={"result": "pass", "bound": 1.0}) for r in results.records]
        assert (
            self.verdict(results.model_copy(update={"records": records, "verdict": "pass"}))
            == "refused"
        )

    def test_a_second_run_cannot_outvote_a_miss(self):
        assert self.verdict(self.results(stress=2), self.results()) == "refused"

    def test_results_for_another_revision_are_an_error(self):
        later = plan(changed(BASE, {"k.wgsl": "edited again"}), BASE)
        assert self.verdict(self.results(), planned=later) == "error"

    def test_a_missing_shard_is_an_error_even_if_it_had_no_kernel(self):
        assert self.verdict(self.results("1/2")) == "error"

    def test_another_card_does_not_stand_in_for_a_required_one(self):
        assert self.verdict(self.results(device=OTHER_GPU)) == "error"
        assert self.verdict(self.results(device=OTHER_GPU), self.results()) == "pass"

    def test_a_software_adapter_is_an_error_unless_it_is_allowed(self):
        files = [self.results(), self.results(device=Device(slug="wgpu-vulkan-llvmpipe"))]
        assert self.verdict(*files) == "error"
        assert judge_results(self.planned, files, allow_software=True).verdict == "pass"


def test_a_renamed_kernel_is_shown_against_its_old_entry():
    renamed = {"contracts/k.yml": contract_file(new={}, idle={"source": "idle.wgsl"})}
    judgement = judged(BASE, changed(BASE, renamed))
    assert judgement.verdict == "pass"
    assert all(row.before and not row.stale for row in judgement.rows)
