import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from kernel_ledger.backends.base import KernelError, UnlaunchableError
from kernel_ledger.backends.cuda import CUDA
from kernel_ledger.backends.cuda import runtime as cuda
from kernel_ledger.backends.cuda.probes import PROBES
from kernel_ledger.backends.dispatch import Dispatch, Scalar
from kernel_ledger.core.dtypes import DTYPES, F32
from kernel_ledger.core.problems import CheckError
from tests.backends.cuda.samples import HERE, KERNELS, META, OUT, X, scalars
from tests.backends.python.launching import BAND, Case

pytestmark = [pytest.mark.gpu, pytest.mark.nvcc]
VALUES = np.arange(300, dtype=np.float32)
ZEROS = np.zeros_like(VALUES)
SCALE = Dispatch(
    "scale", (X, OUT, Scalar(300, DTYPES["u32"]), Scalar(2, F32)), (2, 1, 1), (256, 1, 1)
)


@pytest.fixture
def context():
    return cuda.connect("cuda", None)


@pytest.fixture
def program(context):
    with closing(context.load(HERE, KERNELS)) as program:
        yield program


def result(program, *steps, x=VALUES, out=ZEROS):
    case = Case(program, steps, x=x, out=out)
    results = case.results()
    case.free()
    return results["out"]


def test_the_device_is_described_and_healthy(context):
    device = context.device
    assert device.slug.startswith("cuda-") and device.cc >= 50
    assert "CUDA" in device.driver and device.compiler.startswith("nvcc 1")
    assert context.healthy()


def test_a_kernel_runs_by_position_or_name_and_from_any_thread(program):
    named = replace(SCALE, args={"by": Scalar(2), "n": Scalar(300), "out": OUT, "x": X})
    with ThreadPoolExecutor(1) as thread:
        assert np.array_equal(thread.submit(result, program, named).result(), VALUES * 2)
    assert np.array_equal(result(program, SCALE), VALUES * 2)


def test_static_kernels_templates_and_null_pointers_run_as_steps(program):
    steps = [
        Dispatch("count", (OUT, None), block=(300, 1, 1)),
        Dispatch("nothing", ()),
        Dispatch("hidden", (OUT,)),
        Dispatch("lib::add<float, 64>", (OUT, Scalar(300)), (5, 1, 1), (64, 1, 1)),
    ]
    assert result(program, *steps).tolist() == [71, *range(65, 364)]


def test_programs_share_buffers_and_a_run_can_be_queued_on_a_stream(context, program):
    from pycuda import driver

    case = Case(program, [SCALE], x=VALUES, out=ZEROS)
    with closing(context.load(PROBES.parent, CUDA.code((PROBES.name,)))) as other:
        run = other.bind([Dispatch("known_answer", (X, Scalar(0x3F800000)))], case.tensors)  # 1.0f
        with context.gpu:
            stream = driver.Stream()
            run.queue(stream)
        assert case.results()["out"][:2].tolist() == [2, 2]


def test_structs_arrive_as_the_kernel_lays_them_out(program):
    step = Dispatch("unpack", (Scalar(-1), META, Scalar(2**40), OUT))
    assert result(program, step, out=np.zeros(10)).tolist() == [
        -1,
        2,
        0.1,
        4,
        0.5,
        1,
        1,
        -8,
        1,
        2**40,
    ]
    assert result(program, Dispatch("large", (scalars(*range(1200)), OUT)))[0] == 1199


def test_shared_memory_may_pass_48_kilobytes(program):
    for n in (100, 15_000, 100):
        x = np.arange(n, dtype=np.float32)
        step = Dispatch("reverse", (X, OUT, Scalar(n)), block=(256, 1, 1), shared=x.nbytes)
        assert np.array_equal(result(program, step, x=x, out=x), x[::-1])


@pytest.mark.parametrize("kind", ["ptx", "cubin"])
def test_built_files_run(context, tmp_path, kind):
    flags = [f"-{kind}", f"-arch=sm_{context.device.cc}", "-w"]
    subprocess.run(["nvcc", *flags, HERE / "kernels.cu"], cwd=tmp_path, check=True)
    with closing(context.load(tmp_path, CUDA.code((f"kernels.{kind}",)))) as program:
        assert np.array_equal(result(program, SCALE), VALUES * 2)


def test_what_the_driver_refuses_to_load_leaves_the_context_healthy(context, tmp_path):
    (tmp_path / "k.ptx").write_text(PROBES.read_text().replace("mov.u32", "move.u32"))
    with pytest.raises(KernelError, match="move") as raised:
        context.load(tmp_path, CUDA.code(("k.ptx",))).bind([Dispatch("spin", scalars(1))], {})
    assert (raised.value.file, raised.value.line) == ("k.ptx", 11)
    other = "-arch=sm_75" if context.device.cc >= 80 else "-arch=sm_80"
    subprocess.run(["nvcc", "-cubin", other, "-o", tmp_path / "k.cubin", PROBES], check=True)
    step = Dispatch("spin", (Scalar(1, DTYPES["u64"]),))
    with pytest.raises(CheckError, match="another GPU"):
        context.load(tmp_path, CUDA.code(("k.cubin",))).bind([step], {})
    assert context.healthy()


def test_a_grid_with_a_zero_launches_nothing(program):
    assert not result(program, replace(SCALE, grid=(2, 0, 1))).any()


@pytest.mark.parametrize(
    "past", [{"grid": (1, 65536, 1)}, {"block": (512, 1, 1)}, {"shared": 2**20}]
)
def test_a_launch_past_the_limits_is_refused_beforehand(program, past):
    with pytest.raises(UnlaunchableError, match=next(iter(past))):
        result(program, replace(SCALE, **past))


def test_a_buffer_may_be_large_but_no_larger_than_the_gpu(context, program):
    with pytest.raises(UnlaunchableError):
        program.allocate(2**44)
    x = np.ones(2**21, np.float32)
    assert result(program, SCALE, x=x, out=x).sum() == x.size + 300
    assert context.healthy()


@pytest.mark.parametrize("at", [-1, 300])
def test_a_stray_write_on_either_side_lands_in_a_band(program, at):
    case = Case(program, [Dispatch("store", (OUT, Scalar(at)))], out=np.full(1200, BAND, "u1"))
    case.run()
    tensor = case.tensors["out"]
    assert np.flatnonzero(case.images()["out"] != BAND)[0] == tensor.offset + 4 * at
    assert (tensor.buffer.address + tensor.offset) % 256 == 0


def test_the_time_covers_the_kernel_and_not_the_spin_before_it(program):
    def seconds(nanoseconds):
        run = program.bind([Dispatch("wait", scalars(nanoseconds))], {})
        return min(run.seconds() for _ in range(20))

    assert 0 < seconds(0) < 1e-4 < 0.9e-3 < seconds(10**6)


FAULT = """
import json, sys, numpy
from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.cuda.runtime import Dispatch, connect
from tests.backends.cuda.samples import HERE, KERNELS, OUT, Scalar
from tests.backends.python.launching import Case

context = connect("cuda", None)
program = context.load(HERE, KERNELS)
case = Case(program, [Dispatch(sys.argv[1], (OUT, Scalar(2**42)))], out=numpy.zeros(2**21, "f4"))
before, message = context.healthy(), ""
try:
    case.results() if sys.argv[2] else case.run()
except KernelError as error:
    message = str(error)
case.free()
program.close()
print(json.dumps([before, context.healthy(), message]))
"""


@pytest.mark.parametrize(
    ("entry", "message"),
    [("store", "illegal memory"), ("traps", "__trap"), ("asserts", "assert"), ("store", "")],
)
def test_a_fault_is_the_kernels_and_the_process_ends_quietly(entry, message):
    command = [sys.executable, "-c", FAULT, entry, message]
    done = subprocess.run(command, cwd=HERE.parents[2], capture_output=True, text=True)
    assert done.returncode == 0 and "PyCUDA" not in done.stderr, done.stderr
    before, after, said = json.loads(done.stdout.splitlines()[-1])
    assert (before, after) == (True, False)
    assert message in said
