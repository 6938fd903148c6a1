import pytest

from tests.trees import contract_of, problem_of

pytestmark = pytest.mark.xdist_group("views")


@pytest.mark.parametrize(
    "kernel",
    [
        *("sound", "sound_into_views", "packed_output", "declining", "shared"),
        *("unit_step_as_promised", "packed_rows_as_promised", "shared_and_aligned"),
    ],
)
def test_a_kernel_that_keeps_its_promise_passes(checked, kernel):
    assert (checked.failed(kernel), checked.errors) == (set(), [])


@pytest.mark.parametrize(
    ("kernel", "pattern"),
    [
        ("packed_rows", "with x padded or strided or permuted or broadcast"),
        ("unit_step", "with x strided or permuted or broadcast"),
        ("packed_output_into_views", "with out strided"),
        ("clearing_its_gaps_into_views", "with out strided"),
        ("shared_wrong_offset", "with a offset; out offset"),
        ("shared_rounded_offset", "with a offset"),
    ],
)
def test_a_fault_fails_views_alone_and_names_the_layouts(checked, replay, kernel, pattern):
    assert checked.failed(kernel) == {"views"}
    evidence = checked.record(kernel, "views")["evidence"]
    assert evidence["pattern"] == pattern
    assert "`layouts: [dense]`" in evidence["detail"]
    assert replay(kernel, "views").code == 1


def test_a_write_between_the_elements_is_named(checked):
    detail = checked.record("clearing_its_gaps_into_views", "views")["evidence"]["detail"]
    assert "it writes in a gap of out" in detail


def test_a_fault_that_dense_tensors_share_is_not_laid_at_the_layout(checked):
    assert "max_absolute" in checked.failed("always_wrong")
    assert "views" not in checked.failed("always_wrong")


def test_what_was_declined_or_left_out_is_listed(checked):
    assert "x must be contiguous" in checked.record("declining", "views")["evidence"]["notes"][0]
    assert "views of x that `layouts` leaves out" in checked.output


def test_a_replay_of_a_view_that_it_does_not_have_is_an_error(project):
    outcome = project.run("explain", "sound", "--case", "rows=2,cols=3,@view=out:padded")
    assert outcome.code == 2
    assert "'out:padded' is no view of its" in outcome.output


@pytest.mark.parametrize(
    ("passed", "layouts"),
    [
        ([], None),
        (["offset(x)"], ("offset",)),
        (["stride(x, 0)"], ("padded", "broadcast")),
        (["stride(x, -1)"], ("strided", "broadcast")),
        (["stride(x, 0)", "stride(x, 1)"], ("padded", "strided", "permuted", "broadcast")),
    ],
)
def test_what_a_launch_passes_is_what_gets_varied(passed, layouts):
    tensors = contract_of(args=["x", "out", ["rows", *passed]]).layouts.tensors
    assert {name: one.layouts for name, one in tensors.items()} == (
        {"x": layouts} if layouts else {}
    )


def test_version_1_gives_a_function_dense_tensors():
    assert not contract_of({"k.py": ""}, source="k.py", grid=None).layouts.tensors


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"layouts": ["paded"]}, "unknown layout 'paded'; did you mean 'padded'?"),
        ({"layouts": ["padded"]}, "pass the stride of an axis before its last"),
        ({"layouts": {"y": ["dense"]}}, "unknown tensor 'y'"),
        ({"layouts": {"out": ["broadcast"]}}, "that is for an input"),
        ({"args": ["x", "out", "stride(x, 2)"]}, "x has no axis 2"),
        ({"args": ["x", "out", "offset(y)"]}, "unknown tensor 'y'"),
        ({"scratch": {"s": {"shape": ["stride(x, 0)"]}}}, "only a launch or `requires` can use"),
        ({"buffers": {"both": ["x"]}}, "a buffer is for two tensors or more"),
        ({"buffers": {"x": ["x", "out"]}}, "x is already a name"),
        ({"buffers": {"both": ["x", "out"]}, "args": ["both"]}, "pass offset(out)"),
    ],
)
def test_bad_use_is_an_error_that_says_what_to_do(keys, words):
    assert words in problem_of(**keys)
