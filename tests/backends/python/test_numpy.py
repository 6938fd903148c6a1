import os
import select
import subprocess
import sys
from contextlib import closing
from types import MappingProxyType

import numpy as np
import pytest

from kernel_ledger.backends.base import KernelError, Parameter, UnlaunchableError
from kernel_ledger.backends.dispatch import Dispatch, Scalar, TensorName, Verbatim
from kernel_ledger.backends.python import PYTHON
from kernel_ledger.backends.python import runtime as python
from kernel_ledger.backends.python.program import PythonProgram
from kernel_ledger.core.dtypes import F32
from kernel_ledger.core.problems import CheckError
from tests.backends.python.launching import BAND, Case

X, OUT = TensorName("x"), TensorName("out")
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


def case(program, entry="main", args=(X, OUT)):
    return Case(program, [Dispatch(entry, args)], x=VALUES, out=np.zeros_like(VALUES))


def test_the_cpu_is_there_whatever_gpu_is_wanted():
    context = python.connect("python-cpu", "h100")
    assert context.device.slug == "python-cpu"
    assert context.healthy()


def test_arguments_arrive_as_plain_python_by_position_or_keyword(load, capfd):
    program = load("""
        def main(x, out, scale, pair, options, mode, nothing):
            print("noise" * 100_000)
            assert x.flags.c_contiguous and x.shape == (2, 3) and type(scale) is float
            assert (pair, options, mode, nothing) == ((1, 2), {"on": True}, ["a"], None)
            mode.clear()
            out[...] = x * scale
    """)
    options = MappingProxyType({"on": Scalar(True)})
    args = (X, OUT, Scalar(2, F32), (Scalar(1), Scalar(2)), options, Verbatim(["a"]), None)
    names = ("x", "out", "scale", "pair", "options", "mode", "nothing")
    for given in (args, dict(reversed(list(zip(names, args, strict=True))))):
        bound = case(program, args=given)
        bound.run()
        assert np.array_equal(bound.results()["out"], VALUES * 2)
        bound.free()
    assert capfd.readouterr() == ("", "")


def test_steps_share_a_module_that_imports_from_the_pythonpath(load, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/offsets.py").write_text("ONE = 1")
    source = """
        from offsets import ONE
        kept = []
        def first(x): kept.append(x + ONE)
        def second(out): out[...] = kept.pop()
    """
    steps = [Dispatch("first", (X,)), Dispatch("second", (OUT,))]
    bound = Case(load(source, pythonpath=("lib",)), steps, x=VALUES, out=VALUES)
    assert np.array_equal(bound.results()["out"], VALUES + 1)
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_write_past_the_end_lands_in_the_guard_band(load):
    program = load("""
        from numpy.lib.stride_tricks import as_strided
        def main(x, out): as_strided(out, (7,), (4,))[:] = 0
    """)
    bound = case(program)
    bound.run()
    after = bound.images()["out"][bound.tensors["out"].offset + VALUES.nbytes :]
    assert after[:5].tolist() == [0, 0, 0, 0, BAND]


def test_what_is_returned_is_checked_and_stored(load):
    source = """
        def main(x): return x[::-1], "dropped"
        def wide(x): return x.astype("float64"), 0
        def turned(x): return x.T, 0
        def alone(x): return x
        def nothing(x): return None, 0
    """
    program = load(source, returns=("out", "_"))
    assert np.array_equal(case(program, args=(X,)).results()["out"], VALUES[::-1])
    for entry, message in {
        "wide": "float64 for out, which is float32",
        "turned": r"shape \[3, 2\] for out",
        "alone": "`returns` names 2",
        "nothing": "NoneType for out",
    }.items():
        with pytest.raises(KernelError, match=message):
            case(program, entry, (X,)).results()


def test_each_fault_is_laid_at_the_right_door(load):
    program = load("""
        import sys
        def divides(x, out): 1 / 0
        def leaves(x, out): sys.exit(0)
        def imports(x, out): import not_installed_anywhere
    """)
    with pytest.raises(KernelError, match="ZeroDivisionError") as raised:
        case(program, "divides").results()
    assert (raised.value.file, raised.value.line) == ("k.py", 2)
    with pytest.raises(KernelError, match="SystemExit"):
        case(program, "leaves").results()
    with pytest.raises(CheckError, match=r"k\.py:4: .*not_installed_anywhere.*pythonpath"):
        case(program, "imports").results()
    with pytest.raises(CheckError, match="did you mean 'divides'"):
        case(program, "divide")
    with pytest.raises(CheckError, match=r"divides\(x, out\): missing .* 'out'"):
        case(program, "divides", (X,))
    with pytest.raises(UnlaunchableError):
        program.allocate(2**60)
        case(program, "divides")


@pytest.mark.parametrize(
    ("statement", "message", "line"),
    [
        ("ctypes.string_at(0)", "Segmentation fault", 2),
        ("print('bye'); os._exit(0)", "exited with 0; its last output: bye", None),
    ],
)
def test_a_process_that_dies_is_the_kernels_fault(load, statement, message, line):
    program = load(f"import ctypes, os\ndef main(x, out): {statement}")
    bound = case(program)
    with pytest.raises(KernelError, match=message) as raised:
        bound.results()
    assert raised.value.line == line
    bound.free()
    program.close()


def test_a_reply_that_is_not_plain_data_is_refused(load):
    program = load("""
        import os, sys
        def main(x, out): os.write(int(sys.orig_argv[-2]), b"stray output\\n")
    """)
    with pytest.raises(KernelError, match="not its own"):
        case(program).results()


def test_a_pickle_in_a_sound_frame_is_not_unpickled(load, tmp_path):
    program = load("""
        import gc, os
        from kernel_ledger.core.channel import Channel
        class Marks:
            def __reduce__(self): return os.mkdir, (os.path.abspath("mark"),)
        def main(x, out): next(o for o in gc.get_objects() if type(o) is Channel).send(Marks())
    """)
    with pytest.raises(KernelError, match="not its own"):
        case(program).results()
    assert not (tmp_path / "mark").exists()


def test_a_kernel_that_prints_without_end_fills_no_file_and_its_last_words_are_kept(load):
    program = load("""
        import os, resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
        def main(x, out):
            for _ in range(64): print("noise" * 200_000)
            out[...] = -x
        def aborts(x, out): print("last words"); os.abort()
    """)
    assert np.array_equal(case(program).results()["out"], -VALUES)
    with pytest.raises(KernelError, match=r"Aborted.*noise\nlast words$") as raised:
        case(program, "aborts").results()
    assert len(str(raised.value)) < 1000


def test_the_files_that_a_kernel_read_are_known_once_it_is_closed(load, tmp_path):
    for name in ("helper.py", "late.txt", "unused.txt"):
        (tmp_path / name).touch()
    program = load("import helper\ndef main(x, out): open('late.txt').close()")
    case(program).run()
    program.close()
    assert program.opened() == {"k.py", "helper.py", "late.txt"}


def test_an_array_library_that_does_not_work_is_the_runners_fault(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError('built for the CPU')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    program = PythonProgram(tmp_path, PYTHON.code(("k.py",), arrays="torch"), ordinal=0)
    with closing(program), pytest.raises(CheckError, match=r"needs torch.*for the CPU") as raised:
        case(program)
    assert raised.value.problem.fault == "runner"


def test_a_kernel_leaves_nothing_for_this_process_or_the_next_kernel(load):
    source = """
        import numpy
        def main(x, out):
            out[...] = hasattr(numpy, "mark")
            numpy.mark = True
    """
    assert not any(case(load(source)).results()["out"].any() for _ in range(2))
    assert not hasattr(np, "mark")


def test_the_time_is_that_of_the_call(load):
    program = load("import time\ndef main(x, out): time.sleep(0.02)")
    assert case(program).run.seconds() >= 0.02


def test_a_hung_kernel_dies_with_its_parent(tmp_path):
    os.mkfifo(tmp_path / "alive")
    hang = "def main():\n  f = open('alive', 'wb', 0); f.write(b'!'); sum(range(10**10))"
    (tmp_path / "k.py").write_text(hang)
    script = """if True:
        import pathlib
        from kernel_ledger.backends.python import PYTHON
        from kernel_ledger.backends.python.runtime import Dispatch, connect
        program = connect("python-cpu", None).load(pathlib.Path(), PYTHON.code(("k.py",)))
        program.bind([Dispatch("main", ())], {}).seconds()
    """
    with (
        subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent,
        (tmp_path / "alive").open("rb", 0) as alive,
    ):
        assert alive.read(1) == b"!"
        parent.kill()
        assert select.select([alive], [], [], 10)[0]
        assert alive.read(1) == b""


def test_compiling_checks_the_arguments_and_calls_nothing(tmp_path):
    (tmp_path / "k.py").write_text("def main(x): raise RuntimeError")
    code = PYTHON.code(("k.py",), arrays="torch")
    python.compile_only(tmp_path, code, [Dispatch("main", (X,))])
    with pytest.raises(CheckError, match="too many positional"):
        python.compile_only(tmp_path, code, [Dispatch("main", (X, OUT))])


def test_signatures_are_read_without_running_the_file(tmp_path):
    source = "1 / 0\ndef _helper(): ...\ndef scale(x, y, by: float, fast=True): y[:] = x * by"
    (tmp_path / "k.py").write_text(source, encoding="utf-8-sig")
    (signature,) = python.signatures(tmp_path, PYTHON.code(("k.py",)))
    assert signature.entry == "scale"
    assert signature.parameters == (
        Parameter("x", "tensor"),
        Parameter("y", "tensor", writable=True),
        Parameter("by", "scalar"),
    )
