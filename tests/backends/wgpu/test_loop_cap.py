import numpy as np
import pytest

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.loop_cap import LoopCapError, caps_loops
from kernel_ledger.backends.wgpu import program
from tests.backends.wgpu.bench import OUT, X, floats, main, step

# No compiler can work this out without running it.
COUNT = """
fn count(n: f32) -> f32 {
    var sum = 0.0;
    for (var i = 0u; i < u32(n); i++) { sum += x[1 + i % 2]; }
    return sum;
}
"""
SHAPES = {
    "plain": main("out[id.x] = count(x[0]);"),
    "an early return": main("if x[1] > 0 { out[id.x] = count(x[0]); return; } out[id.x] = -1;"),
    "several loops together": main("out[id.x] = count(x[0] / 2) + count(x[0] - x[0] / 2);"),
    "a return from a loop": main(
        "var i = 0.0; loop { if i >= x[0] { out[id.x] = i; return; } i += x[1]; }"
    ),
    "one late invocation": main("if id.x == 200 { out[0] = count(x[0]); }", size="256"),
    "barriers and an override": """
        override SIZE = 64u;
        var<workgroup> part: array<f32, SIZE>;
        @compute @workgroup_size(SIZE) fn main(@builtin(local_invocation_index) i: u32) {
            part[i] = count(select(1, x[0], i == 63));
            workgroupBarrier();
            if i > 0 { return; }
            out[0] = part[63];
        }""",
    "builtins in a struct": """
        struct In { @builtin(global_invocation_id) id: vec3<u32> }
        @workgroup_size(1) @compute /* fn main() {} */
        fn
        main (in: In, @builtin(num_workgroups) main: vec3<u32>,) {
            out[in.id.x * main.x] = count(x[0]);
        }""",
}


@pytest.fixture(autouse=True)
def lavapipe(context):
    if not caps_loops(context.device):
        pytest.skip("only lavapipe ends long loops")


def counted(bench, n, *steps):
    return bench.run(*steps or [step(["x", "out"])], x=floats(n, 1, 1))[0]


@pytest.mark.parametrize("text", SHAPES.values(), ids=SHAPES)
def test_a_launch_is_refused_only_if_its_loops_were_cut_short(bench, text):
    bench.load(X + OUT + COUNT + text)
    assert counted(bench, 65_500) == 65_500
    with pytest.raises(LoopCapError, match="65,535"):
        counted(bench, 65_600)
    assert counted(bench, 10) == 10


def test_no_count_near_the_cap_comes_back_wrong(bench):
    bench.load(X + OUT + COUNT + SHAPES["plain"])
    refused = []
    for n in range(65_520, 65_540):
        try:
            assert counted(bench, n) == n
        except LoopCapError:
            refused.append(n)
    assert refused == list(range(refused[0], 65_540)) and refused[0] >= 65_530


def test_a_lowered_cap_shows_how_long_another_launch_loops(bench):
    bench.load(X + OUT + COUNT + SHAPES["barriers and an override"])
    with pytest.raises(LoopCapError) as caught:
        counted(bench, 70_000)
    with caught.value.lowered(1000):
        assert counted(bench, 990) == 990
        with pytest.raises(LoopCapError):
            counted(bench, 1010)
    assert counted(bench, 1010) == 1010


def test_each_step_has_iterations_of_its_own_and_any_may_run_out(bench):
    long, short = main("out[0] += count(x[0]);", name="long"), main("out[0] += count(2);")
    bench.load(X + OUT + COUNT + long + short)
    steps = [step(["x", "out"], entry=entry) for entry in ("long", "long", "main")]
    assert counted(bench, 40_000, *steps) == 80_002
    with pytest.raises(LoopCapError):
        counted(bench, 70_000, *steps)


def test_a_sweeps_readback_is_refused_too(bench):
    bench.load(X + OUT + COUNT + SHAPES["plain"])
    tensors = {"x": bench.tensor(floats(70_000, 1, 1)), "out": bench.tensor(floats(0))}
    bench.program.bind([step(["x", "out"])], tensors)()
    readback = bench.program.readback([tensors["out"].buffer])
    readback.request()
    with pytest.raises(LoopCapError), readback.views():
        pass


def test_a_timed_launch_has_no_probe(bench):
    bench.load(X + OUT + COUNT + SHAPES["plain"])
    tensors = {"x": bench.tensor(floats(70_000, 1, 1)), "out": bench.tensor(floats(0))}
    assert bench.program.bind([step(["x", "out"])], tensors).seconds() > 0
    assert bench.read(tensors["out"])[0] < 70_000


def test_the_probe_changes_no_bit(bench, monkeypatch):
    body = """
        var sum = 0.0; var lost = 0.0;
        for (var i = 0u; i < id.x; i++) {
            let term = exp(x[i]) * x[id.x] / 3 - lost;
            let next = sum + term;
            lost = (next - sum) - term;
            sum = next;
        }
        out[id.x] = sum;"""
    x = np.random.default_rng(0).normal(size=256).astype(np.float32)

    def result():
        bench.load(X + OUT + main(body, size="64"))
        return bench.run(step(["x", "out"], grid=4), x=x, out=np.zeros_like(x))

    probed = result()
    monkeypatch.setattr(program, "spare_binding", lambda *_: None)
    assert result() == probed


def test_an_error_that_only_the_pipeline_finds_keeps_its_line(bench):
    text = "override N: u32;\n" + X + OUT + main("\nout[0] = count(f32(8 / N));") + COUNT
    with pytest.raises(KernelError, match=r"(?i)zero") as probed:
        bench.load(text).run(step(["x", "out"], N=0))
    with pytest.raises(KernelError) as plain:
        bench.load(text.replace("for (var i = 0u; i < u32(n); i++)", "let i = 0;"))
        bench.run(step(["x", "out"], N=0))
    assert (str(probed.value), probed.value.line) == (str(plain.value), plain.value.line)


def test_a_kernel_that_takes_every_storage_binding_still_runs(bench, context):
    most = context._queue.gpu.limits["max-storage-buffers-per-shader-stage"]
    more = range(2, most)
    text = "".join(f"@group(0) @binding({i}) var<storage> b{i}: array<f32>;\n" for i in more)
    total = "".join(f"out[0] += b{i}[1];" for i in more)
    bench.load(X + OUT + text + COUNT + main(f"out[0] = count(x[0]); {total}"))
    assert counted(bench, 2, step(["x", "out", *["x"] * len(more)])) == most
