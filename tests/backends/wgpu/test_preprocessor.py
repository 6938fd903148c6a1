import pytest

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.wgpu.preprocessor import preprocess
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
