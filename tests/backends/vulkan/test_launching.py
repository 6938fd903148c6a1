"""Launches on a device: its features, its limits, and what the back end adds to a module."""

from dataclasses import replace

import numpy as np
import pytest
import vulkan as vk

from kernel_ledger.backends.base import Bands, KernelError, NoDeviceError, UnlaunchableError
from kernel_ledger.backends.loop_cap import LoopCapError
from kernel_ledger.backends.vulkan import features, runtime
from kernel_ledger.backends.vulkan.program import BAND
from tests.backends.vulkan.bench import DOUBLE, HERE, OUT, X, compiled, shader
from tests.backends.wgpu.bench import floats, step

LAUNCH = step(["x", "out"])
TYPES = ["EXT_shader_explicit_arithmetic_types"]
TARGETS = ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"]
TURNS = shader("for (int k = 0; k < x[i]; k++) result.y[i] += 1;")
PRODUCT = (HERE / "product.spv").read_bytes()


def typed(name, body):
    head = (X + OUT).replace("float", name)
    push = f"layout(push_constant) uniform P {{ {'int' if '8' in name else 'int64_t'} k; }};\n"
    return shader(f"result.y[i] = {name}({body});", head + push, extensions=TYPES)


def banded(bench, *values):
    """A tensor between bands of 7, and a way to read it with its two neighbours."""
    band = [7] * (BAND // 4)
    whole = bench.tensor(floats(*band, *values, *band))
    tensor = replace(whole, offset=BAND, shape=(len(values),))
    return tensor, lambda: bench.read(whole)[len(band) - 1 : 1 - len(band)]


@pytest.mark.parametrize(
    ("name", "dtype", "k"),
    [
        ("int8_t", np.int8, -100),
        ("uint8_t", np.uint8, 200),
        ("uint16_t", np.uint16, 60_000),
        ("float16_t", np.float16, 2_000),
        ("int64_t", np.int64, -(2**60)),
        ("double", np.float64, 2**50),
    ],
)
def test_narrow_and_wide_types_are_stored_and_added(bench, name, dtype, k):
    x = np.arange(4, dtype=dtype)
    bench.load(typed(name, f"x[i] + {name}(k)"))
    assert bench.run(step(["x", "out", k]), x=x, out=x * 0) == [k, k + 1, k + 2, k + 3]


def test_a_subgroup_has_the_size_that_is_required(bench):
    size = bench.context.queue.adapter.subgroup_size
    body = "result.y[i] = subgroupAdd(x[i]);"
    text = shader(
        body, size=f"local_size_x = {2 * size}", extensions=["KHR_shader_subgroup_arithmetic"]
    )
    x = np.repeat(floats(1, 2), size)
    assert bench.load(text, subgroup_size=size).run(LAUNCH, x=x, out=x * 0) == list(x * size)
    with pytest.raises(NoDeviceError, match=r"not tried, since .* lacks subgroups of 1;"):
        bench.load(text, subgroup_size=1).run(LAUNCH, x=x, out=x * 0)


def test_a_feature_that_the_device_lacks_is_named_and_nothing_is_launched(bench, monkeypatch):
    adapter = bench.context.queue.adapter
    monkeypatch.setattr(adapter, "abilities", adapter.abilities - {"shaderInt64"})
    with pytest.raises(NoDeviceError, match="lacks shaderInt64;"):
        bench.load(typed("float", "k")).run(step(["x", "out", 1]))


def test_a_cooperative_product_of_a_shape_that_the_device_lacks_is_not_tried(bench, monkeypatch):
    adapter = bench.context.queue.adapter
    bench.load_binary(PRODUCT)
    for abilities, words in [
        (adapter.abilities - {"cooperativeMatrix"}, "cooperativeMatrix;"),
        (adapter.abilities | {"cooperativeMatrix"}, "the cooperative product 5×5 f16 · 5×5 f16"),
    ]:
        monkeypatch.setattr(adapter, "abilities", abilities)
        with pytest.raises(NoDeviceError, match=f"lacks {words}"):
            bench.run(step(["x", "out"], SIDE=5), x=np.ones(26, np.float16))


@pytest.mark.parametrize("side", [8, 16])
def test_a_cooperative_product_is_right(bench, side):
    adapter = bench.context.queue.adapter
    matrices = (features.matrix(side, side, dtype) for dtype in ("f16", "f16", "f32", "f32"))
    if (product := features.product(*matrices)) not in adapter.abilities:
        pytest.skip(f"needs {product}")
    x = (np.arange(side * side) % 13).reshape(side, side)
    launch = step(["x", "out"], SIDE=side, LANES=adapter.subgroup_size)
    arrays = {"x": x.ravel().astype(np.float16), "out": np.zeros(x.size, np.float32)}
    assert bench.load_binary(PRODUCT).run(launch, **arrays) == list((x @ x).ravel())


@pytest.mark.parametrize(
    ("text", "grid", "words"),
    [
        (DOUBLE, 2**31 + 1, "the grid is"),
        (shader("", size="local_size_x = 1024, local_size_y = 64"), 1, "65,536 invocations"),
        (shader("s[i] = 1; result.y[i] = s[0];", OUT + "shared float s[1 << 20];\n"), 1, "shared"),
    ],
    ids=["grid", "workgroup", "shared memory"],
)
def test_a_launch_past_a_limit_is_not_made(bench, text, grid, words):
    with pytest.raises(UnlaunchableError, match=words):
        bench.load(text).run(step([None if X not in text else "x", "out"], grid))


@pytest.mark.parametrize("target", TARGETS)
def test_both_guard_bands_lie_inside_the_binding(bench, on_lavapipe, target):
    body = "for (int k = -1; k < x[3] + 1; k++) result.y[k] = x[k] + 10;"
    bench.load_binary(compiled(shader(body, size="local_size_x = 1"), f"--target-env={target}"))
    (x, _), (out, read) = banded(bench, 1, 2, 3, 4), banded(bench, 0, 0, 0, 0)
    bench.program.bind([LAUNCH], {"x": x, "out": out})()
    assert read() == [17, 11, 12, 13, 14, 17]


def test_a_tensor_whose_length_is_taken_has_a_band_only_before_it(bench):
    program = bench.load(shader("result.y[i] = x.length();")).program
    assert [program.bands([LAUNCH], name) for name in ("x", "out")] == [
        Bands(BAND, 0),
        Bands(BAND, BAND),
    ]
    x = replace(bench.tensor(np.zeros(BAND // 4 + 3, np.float32)), offset=BAND, shape=(3,))
    out, read = banded(bench, 0, 0, 0, 0)
    program.bind([LAUNCH], {"x": x, "out": out})()
    assert read() == [7, 3, 3, 3, 3, 7]


@pytest.mark.parametrize("target", TARGETS)
def test_a_launch_that_lavapipe_cuts_short_gives_no_result(bench, on_mesa_22, target):
    bench.load(TURNS, flags=(f"--target-env={target}",))
    with pytest.raises(LoopCapError) as caught:
        bench.run(LAUNCH, x=floats(1, 2, 70_000, 4))
    assert bench.run(LAUNCH, x=floats(1, 2, 60_000, 4)) == [1, 2, 60_000, 4]
    with caught.value.lowered(1_000):
        assert bench.run(LAUNCH, x=floats(1, 2, 900, 4)) == [1, 2, 900, 4]
        with pytest.raises(LoopCapError):
            bench.run(LAUNCH, x=floats(1, 2, 1_100, 4))


def test_more_work_takes_longer(bench):
    bench.load(TURNS)

    def seconds(turns):
        x, out = (bench.tensor(np.full(256, value, np.float32)) for value in (turns, 0))
        run = bench.program.bind([step(["x", "out"], 64)], {"x": x, "out": out})
        return min(run.seconds() for _ in range(5))

    assert 0 < 3 * seconds(1) < seconds(10_000) < 10


def test_a_buffer_larger_than_the_staging_buffer_crosses_whole(bench):
    data = np.arange(2**23 + 5, dtype=np.uint32)
    tensor = bench.load(DOUBLE).tensor(data)
    assert np.array_equal(bench.program.read([tensor.buffer])[0].view(np.uint32), data)
    tensor.buffer.free()


def test_a_block_is_repeated_and_read_at_any_byte(bench):
    buffer = bench.load(DOUBLE).tensor(np.zeros(24, np.uint8)).buffer
    bench.program.repeat(buffer, 1, 20, np.array([1, 2, 3], np.uint8))
    assert bench.program.pieces(buffer, [0, 17], 6).tolist() == [
        [0, 1, 2, 3, 1, 2],
        [2, 3, 1, 2, 0, 0],
    ]


def test_a_lost_device_is_the_kernels_fault_and_fails_the_known_answer(bench, monkeypatch):
    def lose(*_):
        raise vk.VkErrorDeviceLost

    bench.context = runtime.connect("vulkan", None)
    assert bench.context.healthy()
    monkeypatch.setattr(vk, "vkQueueSubmit", lose)
    with pytest.raises(KernelError, match="the device was lost"):
        bench.load(DOUBLE).run(LAUNCH)
    bench.program.close()
    assert not bench.context.healthy()


def test_a_device_that_is_not_there_is_an_error_that_lists_those_that_are():
    with pytest.raises(NoDeviceError, match="this machine has vulkan-"):
        runtime.connect("vulkan", "No Such Card")
