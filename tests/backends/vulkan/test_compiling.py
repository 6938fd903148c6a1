"""From sources to a module: includes, macros, errors and the cache."""

from dataclasses import replace

import pytest

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.vulkan import glslc
from kernel_ledger.core.problems import CheckError
from tests.backends.vulkan.bench import DOUBLE, OUT, X, compiled, shader
from tests.backends.wgpu.bench import step, write

LAUNCH = step(["x", "out"])
SCALED = shader("result.y[i] = GAIN * x[i];", X + OUT + '#include "gain.glsl"\n')


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("gain.glsl", {}),
        ("my lib/gain.glsl", {"include": ("my lib",)}),
        ("lib/gain.glsl", {"flags": ("-I lib",)}),
    ],
)
def test_an_include_is_found_and_noted(bench, path, keys):
    assert bench.load(SCALED, {path: "#define GAIN 3\n"}, **keys).run(LAUNCH) == [3, 6, 9, 12]
    assert bench.program.opened() == {"k.comp", path}


def test_several_sources_are_one_text_whose_errors_keep_their_places(bench):
    head, sources = "float gain() { return 3; }\n", ("lib/head.glsl", "k.comp")
    text = shader("result.y[i] = gain() * x[i];")
    assert bench.load(text, {sources[0]: head}, sources).run(LAUNCH) == [3, 6, 9, 12]
    with pytest.raises(KernelError, match="gian") as caught:
        bench.load(text.replace("gain", "gian"), sources=sources).run(LAUNCH)
    assert (caught.value.file, caught.value.line) == ("k.comp", 5)


def test_each_step_may_have_its_own_source(bench):
    bench.load(DOUBLE, {"add.comp": shader("result.y[i] += x[i];")}, ("k.comp", "add.comp"))
    steps = (replace(LAUNCH, sources=(place,)) for place in (0, 1, 1))
    assert bench.run(*steps) == [4, 8, 12, 16]


@pytest.mark.parametrize(("value", "first"), [(True, 11), (False, 0)])
def test_a_truth_value_serves_the_preprocessor_and_the_language(bench, value, first):
    bench.load(shader("result.y[i] = (CODE ? 1 : 0);\n#if TESTED\nresult.y[i] += 10;\n#endif\n"))
    assert bench.run(step(["x", "out"], CODE=value, TESTED=value))[0] == first


def test_only_the_branches_that_glslc_took_count_as_compiled(bench):
    header = "#if FAST\n#define GAIN 1\n#else\n#define GAIN 2\n#endif\n"
    bench.load(SCALED, {"gain.glsl": header}).run(step(["x", "out"], FAST=0))
    spans = [("gain.glsl", 2, 2), ("gain.glsl", 4, 4)]
    assert bench.program.compiled(spans) == {spans[1]}


@pytest.mark.parametrize(
    ("files", "words", "place"),
    [
        ({"gain.glsl": "\nconst float GAIN = gian;\n"}, "'gian' : undeclared", ("gain.glsl", 2)),
        ({"gain.glsl": "\ufefffloat GAIN;\n"}, "no byte-order mark", ("gain.glsl", 1)),
        ({}, "gain.glsl.* was not found; add its folder to .*`include`", ("k.comp", 5)),
    ],
)
def test_a_compile_error_names_its_file_and_line(bench, files, words, place):
    with pytest.raises(KernelError, match=words) as caught:
        bench.load(SCALED, files).run(LAUNCH)
    assert (caught.value.file, caught.value.line) == place


def test_a_flag_that_glslc_lacks_is_the_contracts_fault(bench):
    with pytest.raises(CheckError, match=r"--fast.*check the contract's `flags`"):
        bench.load(DOUBLE, flags=("--fast",)).run(LAUNCH)


def test_an_extension_that_glslc_lacks_is_the_runners_fault(bench):
    with pytest.raises(CheckError, match="does not know GL_EXT_of_tomorrow") as caught:
        bench.load(shader("", extensions=["EXT_of_tomorrow"])).run(LAUNCH)
    assert (caught.value.problem.fault, caught.value.problem.line) == ("runner", 2)


def test_without_glslc_a_binary_runs_and_a_source_says_how_to_get_it(bench, monkeypatch):
    binary = compiled(DOUBLE)
    bench.load(DOUBLE).run(LAUNCH)  # The cache must not stand in for the compiler.
    monkeypatch.setenv("PATH", str(bench.root))
    assert bench.load_binary(binary).run(LAUNCH) == [2, 4, 6, 8]
    with pytest.raises(CheckError, match="apt-get install glslc") as caught:
        bench.load(DOUBLE).run(LAUNCH)
    assert caught.value.problem.fault == "runner"


def test_a_damaged_binary_never_reaches_the_driver(bench):
    binary = compiled(DOUBLE)
    for data in (b"", DOUBLE.encode(), *(binary[:end] for end in range(20, len(binary), 52))):
        with pytest.raises(KernelError, match="can't be loaded") as caught:
            bench.load_binary(data).run(LAUNCH)
        assert caught.value.file == "k.spv"


def test_the_cache_serves_until_anything_that_glslc_read_changes(
    bench, monkeypatch, tmp_path_factory
):
    outside, runs, run = tmp_path_factory.mktemp("sdk"), [], glslc.run
    monkeypatch.setattr(glslc, "run", lambda *args: runs.append(args) or run(*args))

    def first(folder, gain):
        write(folder, {"gain.glsl": f"#define GAIN {gain}\n"})
        return bench.load(SCALED, flags=(f"-I{outside}",)).run(LAUNCH)[0], len(runs)

    assert [first(outside, 3), first(outside, 3), first(outside, 4)] == [(3, 1), (3, 1), (4, 2)]
    assert [first(bench.root, 5), first(bench.root, 6)] == [(5, 3), (6, 4)]
