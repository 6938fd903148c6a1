import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernel_ledger.backends.base import KernelError, NoDeviceError
from kernel_ledger.backends.cuda import CUDA, discovery, entries, nvcc
from kernel_ledger.backends.cuda import runtime as cuda
from kernel_ledger.backends.cuda.images import Builder
from kernel_ledger.backends.cuda.probes import PROBES
from kernel_ledger.backends.dispatch import Dispatch, Scalar
from kernel_ledger.core.devices import Device
from kernel_ledger.core.problems import CheckError
from tests.backends.cuda.samples import HERE, KERNELS, OUT

needs_nvcc = pytest.mark.nvcc


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8-sig", newline="\r\n")


def kernel(entry, root=HERE, code=KERNELS, **defines):
    return Builder(root, code, None).kernels([Dispatch(entry, (), defines=defines)])[0][1]


@pytest.mark.parametrize(
    ("flags", "cc", "expected"),
    [
        ([], 86, "-arch=compute_86 -code=sm_86"),
        (["-O3"], None, "-O3 -arch=compute_90 -code=sm_90"),
        (["-arch=native"], 89, "-arch=compute_89 -code=sm_89"),
        (["-arch", "sm_80"], 90, "-arch=compute_80 -code=sm_90"),
        (["--gpu-architecture=sm_90a"], None, "-arch=compute_90a -code=sm_90a"),
        (
            ["-gencode=arch=compute_80,code=sm_80", "-gencode arch=compute_90,code=sm_90"],
            86,
            "-arch=compute_80 -code=sm_86",
        ),
    ],
)
def test_the_architecture_is_the_one_that_would_run_on_the_device(flags, cc, expected):
    assert " ".join(nvcc.targeted(flags, cc)) == expected


@pytest.mark.parametrize(("flag", "cc"), [("-arch=sm_90", 89), ("-arch=sm_90a", 100)])
def test_flags_for_another_gpu_point_to_devices(flag, cc):
    with pytest.raises(CheckError, match="`devices`"):
        nvcc.targeted([flag], cc)


@pytest.mark.parametrize(
    ("symbol", "full"),
    [
        ("plain", "plain"),
        ("_Z6reduceIfLj256EEvPKT_PS0_j", "reduce<float, 256>(float const*, float*, unsigned int)"),
        ("_Z1fILi8EENSt9enable_ifIXgtT_Li0EEvE4typeEPf", "f<8>(float*)"),
        ("__nv_static_25__eccb5256_7_unit_cu_plain__ZN2ns2stEPfi", "ns::st(float*, int)"),
    ],
)
def test_a_symbol_reads_as_a_contract_would_write_it(symbol, full):
    assert entries.demangle(symbol).full == full


def test_a_gpu_is_chosen_by_any_part_of_its_name():
    devices = [Device(slug="cuda-nvidia-l4"), Device(slug="cuda-nvidia-h100")]
    assert [discovery.choose(devices, wanted) for wanted in (None, "H100")] == [0, 1]
    with pytest.raises(NoDeviceError, match="choose from cuda-nvidia-l4"):
        discovery.choose(devices, "a100")


@needs_nvcc
@pytest.mark.parametrize(
    ("entry", "symbol"),
    [
        ("lib::count", "_ZN3lib5countEPfPKf"),
        ("count", "_ZN3lib5countEPfPKf"),
        ("fill(double *)", "_Z4fillPd"),
        ("_Z4fillPf", "_Z4fillPf"),
        ("lib::add<floatX, 2 * 32>", "_ZN3lib3addIfLj64EEEvPT_i"),
    ],
)
def test_an_entry_is_any_name_that_fits_one_kernel(entry, symbol):
    assert kernel(entry).symbol == symbol


@needs_nvcc
@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("scal", "no kernel 'scal'; choose from 'scale'"),
        ("fill", r"several kernels.*'fill\(float\*\)', 'fill\(double\*\)'"),
        ("add<float>", r"undefined.*'add<typename T, unsigned BLOCK>'"),
    ],
)
def test_a_miss_or_an_ambiguity_lists_the_candidates(entry, message):
    with pytest.raises(CheckError, match=message):
        kernel(entry)


@needs_nvcc
def test_joined_sources_get_their_defines_and_keep_their_own_lines(tmp_path):
    root = tmp_path / 'dépôt, "$x"'
    files = {
        "a.cu": "#include <t.h>\nstatic_assert(ON && pair<PAIR>::sum == 3);",
        "my inc/t.h": "template <int A, int B> struct pair { enum { sum = A + B }; };",
        "é b/b.cu": "// déjà\n__global__ void k(T* out) {\n  *out = VALUE;\n}",
    }
    write(root, files)
    code = CUDA.code(("a.cu", "é b/b.cu"), include=("my inc",), flags=("-lineinfo",))
    defines = {"T": "double", "PAIR": "1, 2", "ON": True}
    assert str(kernel("k", root, code, **defines, VALUE=-float("inf"))) == "k(out: f64*)"
    with pytest.raises(KernelError, match='identifier "VALUE" is undefined') as raised:
        kernel("k", root, code, **defines)
    assert (raised.value.file, raised.value.line) == ("é b/b.cu", 3)
    assert sum(path.is_file() for path in root.rglob("*")) == len(files)


@needs_nvcc
def test_each_failure_to_compile_is_laid_at_the_right_door(tmp_path, monkeypatch):
    write(tmp_path, {"library.cu": "\n#include <not_installed.h>", "own.cu": '#include "gone.h"'})
    with pytest.raises(CheckError, match=r"library\.cu:2: not_installed\.h") as raised:
        cuda.signatures(tmp_path, CUDA.code(("library.cu",)))
    assert raised.value.problem.fault == "runner"
    with pytest.raises(KernelError, match=r"gone\.h was not found"):
        cuda.signatures(tmp_path, CUDA.code(("own.cu",)))
    with pytest.raises(CheckError, match=r"Unknown option '--fats'.*`flags`"):
        cuda.signatures(tmp_path, CUDA.code(("own.cu",), flags=("--fats",)))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CheckError, match="nvcc was not found") as raised:
        cuda.signatures(HERE, KERNELS)
    assert raised.value.problem.fault == "runner"


@needs_nvcc
def test_a_file_is_compiled_once_until_something_that_it_reads_changes(tmp_path, monkeypatch):
    source = "#include HEADER\n__global__ void a(Type* x) {}\n__global__ void b(Type* x) {}"
    calls, spy = tmp_path / "calls", tmp_path / "bin/nvcc"
    write(tmp_path, {"k.cu": source, "t.h": "using Type = float;", "bin/nvcc": ""})
    spy.write_text(f'#!/bin/sh\necho "$@" >> "{calls}"\nexec "{shutil.which("nvcc")}" "$@"')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("KERNEL_LEDGER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CPATH", str(tmp_path))  # so that only nvcc can find the header

    def build(entry):
        return str(kernel(entry, tmp_path, CUDA.code(("k.cu",)), HEADER="<t.h>"))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(build, "abab")) == {"a(x: f32*)", "b(x: f32*)"}
    assert calls.read_text().count("-cubin") == 1
    write(tmp_path, {"t.h": "using Type = int;"})
    assert build("a") == "a(x: i32*)"
    (archive,) = tmp_path.glob("cache/cuda/*.zip")
    archive.write_bytes(archive.read_bytes().replace(b"Type *x", b"Type *y"))
    assert build("a") == "a(x: i32*)"
    assert calls.read_text().count("-cubin") == 3


@needs_nvcc
def test_ptx_is_assembled_and_its_parameters_are_checked(tmp_path):
    code = CUDA.code(("k.ptx",))
    write(tmp_path, {"k.ptx": "// é\n" + PROBES.read_text()})
    cuda.compile_only(tmp_path, code, [Dispatch("known_answer", {"out": OUT, "seed": Scalar(-1)})])
    with pytest.raises(CheckError, match="seed is 32-bit integer"):
        cuda.compile_only(tmp_path, code, [Dispatch("known_answer", (OUT, OUT))])
    write(tmp_path, {"k.ptx": PROBES.read_text().replace("mov.u32", "move.u32")})
    with pytest.raises(KernelError, match="move") as raised:
        cuda.compile_only(tmp_path, code, [Dispatch("known_answer", (OUT, Scalar(1)))])
    assert (raised.value.file, raised.value.line) == ("k.ptx", 11)


@pytest.mark.parametrize(
    "data", [b"", b"text" * 40, b"\x7fELF\x02" + bytes(13) + b"\xbe" + bytes(60)]
)
def test_a_damaged_cubin_is_refused(tmp_path, data):
    (tmp_path / "k.cubin").write_bytes(data)
    with pytest.raises(KernelError, match="can't be loaded"):
        cuda.signatures(tmp_path, CUDA.code(("k.cubin",)))
