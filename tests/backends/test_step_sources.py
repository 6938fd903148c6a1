"""Each step with a `source` of its own, on every back end."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.cuda import CUDA
from kernel_ledger.backends.cuda.images import Builder
from kernel_ledger.backends.dispatch import Dispatch, TensorName
from kernel_ledger.backends.python import PYTHON
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree
from tests.backends.python.launching import Case
from tests.backends.wgpu.bench import main, write

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<f32>;\n"
WGSL = {
    "out.wgsl": f"#pragma once\n{OUT}",
    "a.wgsl": '#include "out.wgsl"\n#define FIRST\n#define BY 3\n' + main("out[0] += BY;"),
    "b.wgsl": '#include "out.wgsl"\n#ifdef FIRST\n#error leaked\n#else\n#define BY 5\n#endif\n'
    + main("out[0] *= BY;"),
}
CU = {
    "by.cuh": "#pragma once\n__device__ float by() { return BY; }\n",
    "a.cu": '#define FIRST\n#define BY 3\n#include "by.cuh"\n'
    "template <int N> __global__ void add(float* out) { *out += by() * N; }\n",
    "b.cu": '#ifdef FIRST\n#error leaked\n#else\n#define BY 5\n#endif\n#include "by.cuh"\n'
    "__global__ void times(float* out) { *out *= by(); }\n",
    "c.ptx": ".version 7.0\n.target sm_80\n.address_size 64\n"
    ".visible .entry zero(.param .u64 out) {\n.reg .b64 p;\nld.param.u64 p, [out];\n"
    "st.global.u32 [p], 0;\nret;\n}\n",
}
CU_CODE = CUDA.code(["c.ptx", "a.cu", "b.cu"])


def steps(*entries, **keys):
    return [
        Dispatch(entry, (TensorName("out"),), sources=(place,), **keys)
        for place, entry in enumerate(entries)
    ]


def load(root, code):
    return closing(code.backend.runtime.connect(code.platform, None).load(root, code))


def result(program, steps):
    return Case(program, steps, out=np.ones(1, np.float32)).results()["out"][0]


def test_wgsl_steps_share_no_macro_and_no_name(tmp_path):
    write(tmp_path, WGSL)
    with load(tmp_path, WGPU.code(["a.wgsl", "b.wgsl"], preprocess="c")) as program:
        assert result(program, steps("main", "main")) == (1 + 3) * 5
        assert result(program, steps("main", "main", defines={"BY": 2})) == (1 + 2) * 2
    assert [remark[:2] for remark in program.warnings()] == [("a.wgsl", 3), ("b.wgsl", 5)]
    assert program.compiled([("b.wgsl", 3, 3), ("b.wgsl", 5, 5)]) == {("b.wgsl", 5, 5)}


def test_a_wgsl_step_joins_its_own_files_and_an_error_names_one_of_them(tmp_path):
    write(tmp_path, {"out.wgsl": OUT, "a.wgsl": main("out[0] = 2;"), "b.wgsl": main("\nnope();")})
    code = WGPU.code(["out.wgsl", "a.wgsl", "b.wgsl"])
    first, second = (replace(steps("main")[0], sources=(0, place)) for place in (1, 2))
    WGPU.runtime.compile_only(tmp_path, code, [first])
    with pytest.raises(KernelError, match="nope") as caught:
        WGPU.runtime.compile_only(tmp_path, code, [first, second])
    assert (caught.value.file, caught.value.line) == ("b.wgsl", 3)


def test_each_python_step_keeps_its_globals_and_finds_its_own_helper(tmp_path):
    text = "calls = []\ndef main(out):\n    import helper\n    calls.append(1)\n    out {}\n"
    files = {"a/helper.py": "BY = 3", "a/k.py": text.format("+= helper.BY * len(calls)")}
    files |= {"b/helper.py": "BY = 5", "b/k.py": text.format("*= helper.BY")}
    write(tmp_path, files)
    with load(tmp_path, PYTHON.code(["a/k.py", "b/k.py"])) as program:
        assert result(program, 2 * steps("main", "main")) == ((1 + 3) * 5 + 3 * 2) * 5
    assert program.opened() == files.keys()


def test_a_python_steps_mistake_names_its_own_file(tmp_path):
    write(tmp_path, {"a.py": "def first(out): pass", "b.py": "def second(out): return 1, 2"})
    code = PYTHON.code(["a.py", "b.py"], returns=["out"])
    with pytest.raises(CheckError, match=r"in b\.py: unknown entry 'first'"):
        PYTHON.runtime.compile_only(tmp_path, code, steps("first", "first"))
    with pytest.raises(CheckError, match="has one `source`"):
        PYTHON.runtime.compile_only(tmp_path, code, [Dispatch("first", ())])
    with load(tmp_path, code) as program, pytest.raises(KernelError, match="returned 2") as caught:
        result(program, steps("first", "second"))
    assert caught.value.file == "b.py"


def test_ptx_in_the_first_step_hides_no_header_of_a_later_one(tmp_path):
    write(tmp_path, CU)
    assert set(CUDA.closure(DiskTree(tmp_path), CU_CODE).files) == CU.keys()


def test_ptx_and_cuda_cannot_be_one_steps_source(tmp_path):
    with pytest.raises(CheckError, match=r"c\.ptx and a\.cu and b\.cu can't be compiled together"):
        CUDA.runtime.compile_only(tmp_path, CU_CODE, [Dispatch("zero", ())])


@pytest.fixture
def cuda_files(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNEL_LEDGER_CACHE", str(tmp_path / "cache"))
    write(tmp_path, CU)


@pytest.mark.nvcc
def test_cuda_steps_share_no_macro_and_no_template(tmp_path, cuda_files):
    builder = Builder(tmp_path, CU_CODE, None)
    found = builder.kernels(steps("zero", "add<2>", "times", defines={"BY": 7}))
    assert [(image.source, kernel.symbol) for image, kernel in found] == [
        ("c.ptx", "zero"),
        ("a.cu", "_Z3addILi2EEvPf"),
        ("b.cu", "_Z5timesPf"),
    ]
    assert builder.opened() == {"a.cu", "b.cu", "by.cuh"}
    assert [remark[:2] for remark in builder.warnings()] == [("a.cu", 2), ("b.cu", 4)]
    assert builder.compiled([("b.cu", 2, 2), ("b.cu", 4, 4)]) == {("b.cu", 4, 4)}


@pytest.mark.nvcc
def test_lint_assembles_the_ptx_of_any_step(tmp_path, cuda_files):
    write(tmp_path, {"d.ptx": CU["c.ptx"].replace("st.global", "st.nowhere")})
    with pytest.raises(KernelError) as caught:
        CUDA.runtime.compile_only(tmp_path, CUDA.code(["c.ptx", "d.ptx"]), steps("zero", "zero"))
    assert (caught.value.file, caught.value.line) == ("d.ptx", 7)


@pytest.mark.gpu
@pytest.mark.nvcc
def test_ptx_and_two_cuda_files_run_as_three_steps(tmp_path, cuda_files):
    with load(tmp_path, CU_CODE) as program:
        assert result(program, steps("zero", "add<2>", "times")) == (0 + 3 * 2) * 5
