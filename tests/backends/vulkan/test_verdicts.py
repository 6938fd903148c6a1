"""Sound and broken shaders, from a contract to a verdict. A validation error ends a worker."""

import pytest

from tests.backends.vulkan.bench import STRICT, compiled
from tests.repository import Repository

pytestmark = pytest.mark.xdist_group("vulkan zoo")


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    repo = Repository.create(tmp_path_factory.mktemp("zoo") / "repo")
    repo.copy("tests/backends/vulkan/zoo", ".")
    repo.write("double.spv", compiled(repo.read("double.comp"), "-O"))
    return repo


@pytest.fixture(scope="module")
def checked(zoo):
    return zoo.check("--timeout", 60, env=STRICT)


def error_of(outcome, kernel):
    (error,) = (one for one in outcome.results["errors"] if one["kernel"] == kernel)
    return error


@pytest.mark.parametrize("kernel", ["sound", "slow", "binary", "in_place", "two_steps", "half"])
def test_a_sound_kernel_passes_whatever_the_others_did(checked, kernel):
    assert checked.failed(kernel) == set()


def test_every_f16_input_is_tried(checked):
    assert checked.record("half", "max_absolute")["evidence"]["coverage"] == "exhaustive"
    assert "max_absolute" in checked.failed("needle")


@pytest.mark.parametrize(
    ("kernel", "claim", "words"),
    [
        ("writes_after", "memory", "writes past the end of out"),
        ("writes_before", "memory", "writes before the start of out: element -1"),
        ("reads_before", "memory", "outside x"),
        ("ignores_stride", "views", "@view=x:"),
        ("does_not_compile", "runs", "does not compile"),
    ],
)
def test_a_broken_kernel_is_refused_for_its_fault(checked, on_lavapipe, kernel, claim, words):
    assert claim in checked.failed(kernel)
    assert words in str(checked.record(kernel, claim)["evidence"])


@pytest.mark.parametrize(
    ("kernel", "words"), [("endless", "seems never to end"), ("crashes", "Segmentation fault")]
)
def test_a_kernel_that_does_not_end_well_is_refused(checked, on_mesa_22, kernel, words):
    assert words in checked.record(kernel, "runs")["evidence"]["detail"]


def test_wrong_arguments_are_laid_at_their_line(zoo, checked):
    error = error_of(checked, "wrong_args")
    assert "no value for Params.first, Params.stride" in error["message"]
    assert "wrong_args" in zoo.read(error["file"]).split("\n")[error["line"] - 1]


def test_a_kernel_that_the_device_cannot_run_is_neither_passed_nor_refused(zoo):
    outcome = zoo.check("lacks_a_feature")
    assert (outcome.code, outcome.verdict, outcome.results["records"]) == (2, "error", [])
    error = error_of(outcome, "lacks_a_feature")
    assert error["fault"] == "coverage" and "it was not tried" in error["message"]


def test_with_no_driver_the_error_says_how_to_get_one(zoo):
    outcome = zoo.check("binary", env={"VK_ICD_FILENAMES": str(zoo.root / "absent.json")})
    assert outcome.code == 2 and "mesa-vulkan-drivers" in outcome.errors[0]


def test_init_says_that_it_does_not_read_glsl(zoo):
    outcome = zoo.run("init", "double.comp", "--op", "neg")
    assert outcome.code == 2
    assert "double.comp" in outcome.output and "by hand" in " ".join(outcome.output.split())
