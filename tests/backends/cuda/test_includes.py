"""The scanner is held to what nvcc itself reads."""

import pytest

from kernel_ledger.backends.cuda import CUDA, nvcc, trace
from kernel_ledger.backends.cuda.images import Builder
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.core.tree import DiskTree
from tests.repository import Repository

SOURCES = [
    '/* one */ # /* two\n */ include /**/ "a.h" // three',
    '#inc\\\nlude \\ \n"a.h"',
    'auto s = "/*";\n#include "a.h"\n// */',
    'auto c = \'"\'; auto s = "\\"/*";\n#include "a.h"\n// */',
    'auto s = R"x(\n)" /* )x";\n#include "a.h"\n// */',
    'int n = 1\'000; /* \'\n#include "unused.h" */\n#include "a.h"',
    '// /*\n#include "a.h"\n// \\\n#include "unused.h"',
    '/* /* */\n#include "a.h"\n// */',
    '#if 0\nit\'s /*\n#endif\n#include "a.h"\n// */',
    'int n;\r%:include "a.h"',
    "#include <.//a.h>",
    '#include_next "a.h"',
    "#define NAME <a.h>\n#define OTHER NAME\n#include OTHER",
    "#ifdef CONFIG\n#include CONFIG\n#endif\n#include <a.h>",
    '#include "linked/../a.h"',
]
FLAGS = [
    ["-Iinc"],
    ["-I", "inc"],
    ["-I inc"],
    ["-I=other,./inc/"],
    ["--include-path", "other,inc"],
    ["--include-path=inc"],
    ["-isystem", "inc"],
    ["--system-include=inc"],
    ["-Ik/linked/.."],
    ["-Xcompiler", "-Wall,-Iinc"],
    ["-Xcompiler=-I inc"],
    ["--compiler-options", "-idirafter", "-Xcompiler", "inc"],
]


def project(root, source):
    files = {"k/k.cu": source, "k/unused.h": "", "inc/a.h": "int a;", "inc/deep/unused.h": ""}
    for path, text in (files | {"nvcc.txt": "-O3\n-optf more.txt", "more.txt": '-I "inc"'}).items():
        Repository(root).write(path, text.encode())
    (root / "k/linked").symlink_to("../inc/deep")
    return DiskTree(root)


def scanned(tree, flags, macros=()):
    return set(CUDA.closure(tree, CUDA.code(["k/k.cu"], flags=tuple(flags)), macros).files)


def read_by_nvcc(tree, flags):
    unit = f'#include "{nvcc.LINK}/k/k.cu"'
    return set(trace.lines_of(tree, nvcc.preprocess(tree.root, unit, flags, ())))


CASES = [
    *((source, ["-Iinc"], []) for source in SOURCES),
    *(("#include <a.h>", flags, []) for flags in FLAGS),
    ("#include <a.h>", ["--options-file", "nvcc.txt"], ["nvcc.txt", "more.txt"]),
    ("#include <a.h>", ["-Xcompiler", "@more.txt"], ["more.txt"]),
    ('#include "a.h"', ["-Xcompiler=-iquote,inc"], []),
    ("int k;", ["-include", "inc/a.h"], []),
    ("int k;", ["--pre-include=a.h", "-Iinc"], []),
    ("#include NAME", ["-Iinc", '-DN=1,NAME="a.h"'], []),
]


@pytest.mark.parametrize(("source", "flags", "more"), CASES)
def test_a_header_is_found_however_it_is_named(tmp_path, source, flags, more):
    assert scanned(project(tmp_path, source), flags) == {"k/k.cu", "inc/a.h", *more}


@pytest.mark.nvcc
@pytest.mark.parametrize(("source", "flags", "more"), CASES)
def test_nvcc_reads_that_header_and_no_other(tmp_path, source, flags, more):
    assert read_by_nvcc(project(tmp_path, source), flags) == {"k/k.cu", "inc/a.h"}


def test_a_header_that_is_only_asked_after_or_that_defines_name_counts(tmp_path):
    tree = project(tmp_path, '#if __has_include( "unused.h" )\n#include NAME\n#endif')
    assert scanned(tree, ["-Iinc"], (("NAME", '"a.h"'),)) == {"k/k.cu", "k/unused.h", "inc/a.h"}


def test_a_name_that_takes_a_preprocessor_counts_every_header_in_reach(tmp_path):
    tree = project(tmp_path, "#define QUOTED(name) #name\n#include QUOTED(a.h)")
    assert {"inc/a.h", "k/unused.h"} <= scanned(tree, ["-Iinc"])


BRANCHES = """\
#if MODE == 1
#define SCALE 2
#elif MODE == 2
#include "linked/../a.h"
#else
int never;
#endif
#ifndef MODE
#define MODE 0
#endif
#define WIDTH 8
#define SAME 3
#undef GONE
#define NOTHING
#if MODE == 2
NOTHING
#endif
/*
#define WIDTH 9
*/
__global__ void k() {}
"""


@pytest.mark.nvcc
def test_a_build_tells_what_it_read_which_branches_it_took_and_what_beat_its_defines(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("KERNEL_LEDGER_CACHE", str(tmp_path / "cache"))
    project(tmp_path, BRANCHES)
    first, second, *_, emptied = spans = [("k/k.cu", line, line) for line in (2, 4, 6, 9, 16)]

    def build(builder, **defines):
        builder.kernels([Dispatch("k", (), defines=defines)])
        return builder

    builder = build(Builder(tmp_path, CUDA.code(["k/k.cu"]), None), MODE=1)
    assert (builder.opened(), builder.compiled(spans)) == ({"k/k.cu"}, {first})
    assert builder.warnings() == []

    defines = {"MODE": 2, "WIDTH": 4, "SAME": 3, "GONE": 1}
    assert build(builder, **defines).compiled(spans) == {first, second, emptied}
    from_the_cache = build(Builder(tmp_path, CUDA.code(["k/k.cu"]), None), **defines)
    assert from_the_cache.opened() == {"k/k.cu", "inc/a.h"}
    said = [(file, line, text.partition(" in ")[0]) for file, line, text in builder.warnings()]
    assert said == [
        ("k/k.cu", 11, "this #define beats WIDTH"),
        ("k/k.cu", 13, "this #undef beats GONE"),
    ]
