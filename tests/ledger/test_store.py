import json
import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel_ledger.core.devices import Device
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.ledger import store
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ledger.records import Evidence, read_results
from kernel_ledger.ledger.standing import standings, uncontracted
from kernel_ledger.ledger.verdict import judge
from tests.ledger.figures import GPU, OTHER_GPU, changed, measured, seeded
from tests.trees import contract_file, tree_of

ENTRY = store.path_of(GPU.slug, "k")
SEEDED = seeded(tree_of(k={}), max_absolute=1e-6)


def changes(tree, records=None, prune=False, **figures):
    planned = plan(tree)
    records = measured(planned, **figures).records if records is None else records
    return store.changes(planned.head.ledger, planned.head.read, records, prune=prune)


def test_a_figure_that_only_jitters_is_left_as_it_is():
    assert changes(SEEDED, max_absolute=1.0000001e-6) == {}
    assert list(changes(SEEDED, max_absolute=1.1e-6)) == [ENTRY]
    unsteady = seeded(tree_of(k={"claims": {"max_absolute": 1e-5}}), max_absolute=1e-6)
    assert changes(unsteady, max_absolute=1.5e-6) == {}


def test_a_jitter_across_the_bound_is_written_as_a_failure():
    entry = json.loads(changes(seeded(SEEDED, max_absolute=1e-5), max_absolute=1.0000001e-5)[ENTRY])
    assert entry["records"][0]["result"] == "fail"


def test_a_new_driver_is_written_though_no_figure_moved():
    assert (
        '"2.0"'
        in changes(SEEDED, device=Device(slug=GPU.slug, driver="2.0"), max_absolute=1e-6)[ENTRY]
    )


def test_a_sample_replaces_a_sweep_only_if_it_finds_worse():
    def records(coverage, figure):
        first, *rest = measured(plan(SEEDED), max_absolute=figure).records
        return [first.model_copy(update={"evidence": Evidence(coverage=coverage)}), *rest]

    swept = changed(SEEDED, changes(SEEDED, records("exhaustive", 1e-6)))
    assert changes(swept, records("sampled", 1e-7)) == {}
    assert list(changes(swept, records("sampled", 2e-6))) == [ENTRY]


def test_an_infinite_figure_is_strict_json():
    text = changes(SEEDED, max_absolute=math.inf)[ENTRY]
    assert json.loads(text, parse_constant=pytest.fail)["records"][0]["measured"] == "inf"


def test_an_entry_with_no_contract_is_pruned_only_while_every_contract_is_readable():
    orphaned = changed(SEEDED, {"contracts/k.yml": contract_file(other={})})
    assert changes(orphaned, [], prune=True) == {ENTRY: None}
    assert changes(orphaned, [], prune=False) == {}
    assert changes(changed(orphaned, {"contracts/broken.yml": "{"}), [], prune=True) == {}


def test_an_unreadable_entry_is_not_overwritten():
    assert changes(changed(SEEDED, {ENTRY: '{"version": 2}'}), prune=True) == {}


@pytest.fixture
def on_disk(repo):
    for path, data in seeded(tree_of(**{f"k{i}": {} for i in range(4)})).contents.items():
        repo.write(path, data)
    return repo.root, plan(DiskTree(repo.root))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("written", range(4))
def test_a_kill_during_seed_leaves_every_entry_whole(on_disk, written):
    root, planned = on_disk
    records = measured(planned, max_absolute=1e-6).records
    if (child := os.fork()) == 0:
        calls = iter(range(written, -1, -1))

        def tear(descriptor):
            if next(calls) == 0:
                os.ftruncate(descriptor, 40)
                os.kill(os.getpid(), signal.SIGKILL)

        os.fsync = tear
        store.seed(root, planned.head.read, records, prune=True)
        os._exit(0)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL

    ledger = store.read_ledger(DiskTree(root))
    figures = [entry.records[0].measured for entry in ledger.entries.values()]
    assert (ledger.problems, figures) == ((), [1e-6] * written + [0] * (4 - written))
    store.seed(root, planned.head.read, records, prune=True)
    assert DiskTree(root).files(store.FOLDER) == list(ledger.entries)


def test_writers_at_once_lose_nothing(on_disk):
    root, planned = on_disk
    runs = [measured(planned, device=Device(slug=f"wgpu-card-{i}")).records for i in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(lambda records: store.seed(root, planned.head.read, records, prune=True), runs)
        )
    ledger = store.read_ledger(DiskTree(root))
    assert (len(ledger.entries), ledger.problems) == (7 * 4, ())


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.data())
def test_any_damage_to_an_entry_ends_in_a_verdict_and_never_audits_a_miss(data):
    failing = seeded(SEEDED, max_absolute=1.0)
    entry = json.loads(failing.text(ENTRY))
    target = data.draw(st.sampled_from([entry, *entry["records"], entry["records"][3]["evidence"]]))
    target[data.draw(st.sampled_from([*target, "subject", "cc"]))] = data.draw(
        JSON | st.just("pass")
    )
    text = json.dumps(entry)
    head = changed(
        failing, {ENTRY: text[: data.draw(st.just(len(text)) | st.integers(0, len(text)))]}
    )
    planned = plan(head, failing)
    assert (
        judge(planned, measured(planned, max_absolute=1.0), planned.kernels).verdict
        != "needs_approval"
    )
    assert not any(standing.audited for standing in standings(planned.head))


@pytest.mark.parametrize(
    ("tree", "state", "preferred"),
    [
        (SEEDED, "audited", True),
        (changed(SEEDED, {"k.wgsl": "edited"}), "stale", False),
        (seeded(SEEDED, memory=1), "failing", False),
        (seeded(tree_of(k={"waive": {"stress": "why"}}), stress=2), "waived", False),
        (tree_of(k={}), "unmeasured", False),
        *(
            (seeded(tree_of(k={"claims": claims, "relative_floor": floor})), "audited", preferred)
            for claims, floor, preferred in [
                ({"max_absolute": 1e-3, "max_relative": 1e-3}, 1, True),
                ({"max_absolute": 1e-3, "max_relative": 2e-3}, 1, False),
                ({"max_absolute": 1e-3, "max_relative": 1e-3}, 2, False),
                ({"max_absolute": 1e-9}, 1, False),
            ]
        ),
    ],
)
def test_a_kernels_standing_follows_its_entry_and_its_claims(tree, state, preferred):
    (standing,) = standings(plan(tree).head)
    assert (standing.state, standing.preferred) == (state, preferred)


def test_a_miss_on_one_device_leaves_the_other_audited():
    found = standings(plan(seeded(SEEDED, OTHER_GPU, stress=2)).head)
    assert {one.device: one.audited for one in found} == {GPU.slug: True, OTHER_GPU.slug: False}


def test_a_source_that_no_contract_reaches_is_listed():
    files = {"k.wgsl": '#include "lib.wgsl"', "lib.wgsl": "", "src/forgotten.cu": ""}
    files |= {"examples/contracts/a.yml": "", "examples/a.wgsl": ""}
    assert uncontracted(plan(tree_of(files, k={})).head) == ["src/forgotten.cu"]


def test_a_repository_stored_by_format_1_opens_whole():
    """These files must never be edited: every later release has to read them."""
    folder = Path(__file__).parent / "format_1"
    head = plan(DiskTree(folder)).head
    assert read_results(folder / "results.json").verdict == "refused"
    assert head.problems == ()
    assert [entry.kernel for entry in head.ledger.entries.values()] == list(head.contracts) != []
    for entry in head.ledger.entries.values():
        assert [r.label for r in entry.records] == [
            c.label for c in head.contracts[entry.kernel].claims
        ]
