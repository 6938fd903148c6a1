import pytest

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.backends.wgpu.preprocessor import preprocess
from kernel_ledger.backends.wgpu.shaders import Template
from kernel_ledger.core.includes import Function
from kernel_ledger.core.tree import DiskTree
from tests.backends.wgpu.bench import write


@pytest.fixture
def source(tmp_path):
    def run(text, files=None, folders=(), **defines):
        write(tmp_path, {"k.wgsl": text, **(files or {})})
        return preprocess(DiskTree(tmp_path), ["k.wgsl"], folders, defines)

    return run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#define N 4u // lanes\nN NN N_2 1e5N", "4u NN N_2 1e5N"),
        ("#define A B\n#define B 2\nA", "2"),
        ("#define A A + B\n#define B A\nA", "A + A"),
        ("#define N 1\n#undef N\nN", "N"),
        ("#define SQ(v) ((v) * (v))\nSQ(f(a, b))", "((f(a, b)) * (f(a, b)))"),
        ("#define INC(v) v+1\nINC(INC( 1 ))", "1+1+1"),
        ("#define F(v) v\nF + 1", "F + 1"),
        ("#define F (v)\nF(1)", "(v)(1)"),
        ("#define NOW() 7\nNOW()", "7"),
        ("#define F(v) [v]\n#define G F\nG(1)", "[1]"),
        ("#define ADD(a, b) a + b\nADD(1,\n  2);", "1 + 2;"),
        ("#define N 4\n#define J(a, b) a ## b\n#define U(a) J(a, u)\nJ(N, u) U(N)", "Nu 4u"),
        ("#define CALL(f, ...) f(__VA_ARGS__)\nCALL(g, 1, 2) CALL(h)", "g(1, 2) h()"),
        ("#define LONG a \\\n b\nLONG", "a b"),
        ("/* /* nested */\n#error no\n*/ kept", "kept"),
        ("#if 0\n#error no\n#if 1 / 0\n#else\nno\n#endif\n#elif 1\nyes\n#else\nno\n#endif", "yes"),
        ("#define FLAG\n#if OTHER\nno\n#elif FLAG\nyes FLAG\n#endif", "yes"),
        ("  #  ifndef N\nyes\n#endif // N", "yes"),
    ],
)
def test_directives_and_macros_work_as_in_c(source, text, expected):
    assert " ".join(source(text).text.split()) == expected


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("defined(N) && !defined M", True),
        ("N * 2 + 1 == 9 && N >= 4 && N >> 1 == 2", True),
        ("-7 / 2 == -3 && -7 % 2 == -1", True),
        ("(1 << 4 | 0x0f) == 31u && 010 == 8", True),
        ("UNDEFINED", False),
        ("UNDEFINED != 0 && 8 / UNDEFINED", False),
        ("N > 4 ? 1 : 0", False),
        ("ON && !OFF", True),
    ],
)
def test_conditions_are_integer_arithmetic(source, condition, holds):
    text = source(f"#if {condition}\nyes\n#endif", N=4, ON=True, OFF=False).text
    assert ("yes" in text) == holds


def test_each_line_remembers_the_file_and_line_that_it_came_from(source):
    files = {"lib/a.wgsl": '#pragma once\n#include "b.wgsl"\na', "lib/b.wgsl": "\ufeff\r\nb\r\n"}
    found = source('#include "a.wgsl"\n#include <a.wgsl>\nk', files, ["lib"])
    assert found.text.split() == ["b", "a", "k"]
    assert found.places == [("lib/b.wgsl", 2), ("lib/a.wgsl", 3), ("k.wgsl", 3)]


def test_a_define_that_names_an_override_can_be_tested_but_is_not_replaced(source):
    text = "#if WG > 32\nconst a = WG + N;\n#endif\noverride WG: u32;"
    assert source(text, WG=64, N=1).text == "const a = WG + 1;\noverride WG: u32;"


DOUBLING = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("\n#error pick a TYPE", 2, "pick a TYPE"),
        ("\n#ifdef A\n", 2, "no #endif"),
        ("#endif", 1, "has no #if"),
        ("#if 1\n#else\n#elif 1\n#endif", 3, "follows #else"),
        ("\n#if 1 +\n#endif", 2, "a value is missing"),
        ("\n#if (1\n#endif", 2, "never closed"),
        ("#if 1 << 99999999999\n#endif", 1, "a shift by"),
        ("#if __import__('os')\n#endif", 1, "can't work out"),
        ("#defin A", 1, "did you mean 'define'"),
        ('\n\n#include "gone.wgsl"', 3, "add its folder"),
        ('#include "../outside.wgsl"', 1, "can't find"),
        ('#include "k.wgsl"', 1, "includes nest more than"),
        ("#define F(a, b) a\nF(1)", 2, "takes 2 arguments, and is given 1"),
        ("#define F(a) a\nF(1", 2, "never closed"),
        ("#define F(a) a\n" + "F(" * 100 + ")" * 100, 2, "macros nest more than"),
        pytest.param(DOUBLING + "M40", 41, "macros expand to more than", id="doubling"),
        ("\n/* open", 2, "never closed"),
    ],
)
def test_a_mistake_is_reported_at_its_line(source, text, line, message):
    with pytest.raises(KernelError, match=message) as caught:
        source(text)
    assert (caught.value.file, caught.value.line) == ("k.wgsl", line)


def test_the_contracts_defines_beat_the_shaders_own_with_a_warning(source):
    found = source("#define N 4\n#define SAME 1\n#ifndef N\n#define N 5\n#endif\nN", N=8, SAME=1)
    assert found.text == "8"
    ((file, line, message),) = found.warnings
    assert (file, line, "N in `defines` beats this #define" in message) == ("k.wgsl", 1, True)


def test_after_an_undef_the_shader_has_its_way_with_a_warning(source):
    found = source("N\n#undef N\n#define N 4\nN", N=8)
    assert (found.text.split(), [one[:2] for one in found.warnings]) == (
        ["8", "4"],
        [("k.wgsl", 2)],
    )


@pytest.mark.parametrize(
    "text",
    [
        '/* helpers */ #include "a.wgsl"',
        '/* /* */\n#include "unused.wgsl"\n*/ # include /**/ <a.wgsl> // why',
        '#inc\\\nlude \\\n"a.wgsl"',
        '// /*\n#include "lib//../a.wgsl"',
    ],
)
def test_a_revision_holds_the_very_files_that_are_compiled(source, tmp_path, text):
    compiled = source(text, {"a.wgsl": "a", "unused.wgsl": "unused"})
    assert compiled.places == [("a.wgsl", 1)]
    code = WGPU.code(["k.wgsl"], preprocess="c")
    assert WGPU.closure(DiskTree(tmp_path), code).files == ["k.wgsl", "a.wgsl"]


BRANCHES = """\
#if MODE == 1
#if 0
never();
#endif
#elif MODE \\
  == 2
#define TWO
#else
other();
#endif
"""


def test_the_branches_that_any_text_took_are_known(tmp_path):
    write(tmp_path, {"k.wgsl": BRANCHES})
    template = Template(tmp_path, WGPU.code(["k.wgsl"], preprocess="c"))
    spans = [("k.wgsl", *lines) for lines in ((2, 4), (3, 3), (7, 7), (9, 9))]
    template.render({"MODE": 1})
    assert list(map(template.took, spans)) == [True, False, False, False]
    template.render({"MODE": 2})
    assert list(map(template.took, spans)) == [True, False, True, False]


def test_after_a_script_a_branch_was_taken_if_most_of_its_lines_came_out(tmp_path):
    shader = "#if A\n  a(T); // why\n  b();\n  c();\n}\n#else\n  c();\n  d();\n}\n#endif"
    script = "def first(text, defines): return text[6:].split('#')[0].replace('T', 'f32')"
    write(tmp_path, {"k.wgsl": shader, "gen.py": script})
    template = Template(tmp_path, WGPU.code(["k.wgsl"], preprocess=Function("gen.py", "first")))
    template.render({})
    assert (template.took(("k.wgsl", 2, 5)), template.took(("k.wgsl", 7, 9))) == (True, False)
