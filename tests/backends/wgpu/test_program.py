from dataclasses import replace

import numpy as np
import pytest

from kernel_ledger.backends.base import Bands, UnlaunchableError
from kernel_ledger.core.problems import CheckError
from tests.backends.wgpu.bench import DOUBLE, OUT, X, floats, main, step

STEP = step(["x", "out"], 4)


def test_writes_launches_and_reads_happen_in_the_order_of_the_calls(bench):
    bench.load(X + OUT + main("out[id.x] += x[id.x];"))
    x, out = bench.tensor(floats(1, 2, 3, 4)), bench.tensor(floats(0, 0, 0, 0))
    run = bench.program.bind([STEP], {"x": x, "out": out})
    run()
    x.buffer.write(floats(10, 10, 10, 10).view(np.uint8))
    run()
    run()
    first = bench.program.read([out.buffer, x.buffer])
    run()
    assert bench.read(out) == [31, 32, 33, 34]
    assert [a.view(np.float32).tolist() for a in first] == [[21, 22, 23, 24], [10, 10, 10, 10]]


def test_each_step_sees_what_the_one_before_wrote_and_an_empty_grid_launches_nothing(bench):
    steps = step(["x", "mid"], 4), step(["mid", "out"], 4), step(["x", "out"], 0)
    assert bench.load(DOUBLE).run(*steps, mid=floats(0, 0, 0, 0)) == [4, 8, 12, 16]


def test_one_buffer_may_be_both_the_input_and_the_output(bench):
    x = bench.load(DOUBLE).tensor(floats(1, 2, 3, 4))
    bench.program.bind([STEP], {"x": x, "out": x})()
    assert bench.read(x) == [2, 4, 6, 8]


def test_a_uniform_can_not_be_overwritten_in_place(bench):
    bench.load("@group(0) @binding(0) var<uniform> x: vec4f;" + OUT + main("out[0] = x.w;"))
    x = bench.tensor(floats(1, 2, 3, 4))
    with pytest.raises(CheckError, match="remove `inplace`"):
        bench.program.bind([STEP], {"x": x, "out": x})


def test_scalars_that_a_kernel_overwrites_are_fresh_in_every_run(bench):
    text = "@group(0) @binding(0) var<storage, read_write> next: atomic<u32>;"
    out = bench.load(text + OUT + main("out[0] = f32(atomicAdd(&next, 1));")).tensor(floats(0))
    run = bench.program.bind([step([5, "out"])], {"out": out})
    run()
    run()
    assert bench.read(out) == [5]


def test_a_buffer_may_be_freed_while_a_launch_that_uses_it_is_queued(bench):
    x, out = bench.load(DOUBLE).tensor(floats(1, 2, 3, 4)), bench.tensor(floats(0, 0, 0, 0))
    bench.program.bind([STEP], {"x": x, "out": out})()
    x.buffer.free()
    assert bench.read(out) == [2, 4, 6, 8]


def test_a_kernel_reaches_the_band_after_its_tensor(bench):
    bench.load(DOUBLE)
    x, out = (replace(bench.tensor(floats(1, 2, 3, 4)), shape=(2,)) for _ in range(2))
    bench.program.bind([STEP], {"x": x, "out": out})()
    assert bench.read(out) == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("body", "after"),
    [
        ("out[0] = x[0]; // arrayLength(&x)\n", (4096, 4096)),
        ("out[0] = x[arrayLength(&x) - 1];", (0, 4096)),
        ("out[arrayLength(&(out)) - 1] = x[0];", (4096, 0)),
        ("let either = &x; out[0] = x[arrayLength(either) - 1];", (0, 0)),
    ],
)
def test_a_tensor_whose_length_may_be_taken_gets_no_band(bench, body, after):
    unreached = "fn unreached() -> u32 { return arrayLength(&x); }"
    program = bench.load(X + OUT + unreached + main(body)).program
    assert [program.bands([STEP], name) for name in ("x", "out")] == [Bands(0, a, 4) for a in after]


def test_the_band_lets_a_short_tensor_fill_an_array_of_fixed_size(bench):
    program = bench.load(DOUBLE.replace("x: array<f32>", "x: array<f32, 5000>")).program
    assert program.bands([STEP], "x").after == 20000


def test_a_large_tensor_makes_the_round_trip(bench):
    values = np.arange(2**20, dtype=np.float32)
    bench.load(X + OUT + main("out[id.x] = 2 * x[id.x];", "256"))
    x, out = bench.tensor(values), bench.tensor(np.zeros_like(values))
    bench.program.bind([step(["x", "out"], 2**12)], {"x": x, "out": out})()
    assert np.array_equal(bench.program.read([out.buffer])[0].view(np.float32), 2 * values)


def test_sizes_that_wgpu_would_abort_on_never_reach_it(bench):
    with pytest.raises(ValueError, match="positive multiple of 4"):
        bench.load(DOUBLE).program.allocate(0)
    with pytest.raises(UnlaunchableError):
        bench.program.allocate(2**60)
    x = replace(bench.tensor(floats(1)), shape=(2**40,))
    with pytest.raises(UnlaunchableError, match="binds at most"):
        bench.program.bind([STEP], {"x": x, "out": x})


def test_timing_launches_the_kernel_and_reads_the_devices_clock(bench):
    x, out = bench.load(DOUBLE).tensor(floats(1, 2, 3, 4)), bench.tensor(floats(0, 0, 0, 0))
    assert 0 < bench.program.bind([STEP], {"x": x, "out": out}).seconds() < 60
    assert bench.read(out) == [2, 4, 6, 8]


def test_a_device_that_launches_nothing_is_not_healthy(context, monkeypatch):
    assert context.healthy()
    monkeypatch.setattr("kernel_ledger.backends.wgpu.run.Run.__call__", lambda self: None)
    assert not context.healthy()
