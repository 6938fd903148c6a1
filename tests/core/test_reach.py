import pytest

from kernel_ledger.core.includes import Function
from kernel_ledger.core.reach import Reach
from tests.trees import MemoryTree

FILES = {
    "refs.py": """\
import numpy as np
import triton
import tools
from helpers import used as scale, unused

BLOCK = 256
GAIN = 2

@triton.autotune(configs=[triton.Config({"B": BLOCK})], key=[])
@triton.jit
def kernel(x):
    return unused(x) + 1

def tanh(x, out):
    out[:] = x + 2

def ref(x):
    \"\"\"Words.\"\"\"
    from late import last
    return last(np.tanh(scale(x) * GAIN)) + tools.shift(x.sum())

if __name__ == "__main__":
    print(3)
""",
    "helpers.py": "from deep import *\ndef used(x): return inner(x)\ndef unused(x): return 4\n",
    "deep.py": "def inner(x): return 5\ndef apart(x): return 6\n",
    "tools.py": "def shift(x): return 7\ndef idle(x): return 8\n",
    "late.py": "def last(x): return 9\n",
}


def digest(files):
    return Reach(MemoryTree(files), [Function("refs.py", "ref")], ()).digest


def differs(path, old, new, files=FILES):
    assert old in files[path]
    return digest(files | {path: files[path].replace(old, new)}) != digest(files)


@pytest.mark.parametrize(
    "edit",
    [
        ("refs.py", "Words.", "Other words."),
        ("refs.py", "GAIN = 2", "GAIN  =  (2)  # why"),
        ("refs.py", "BLOCK = 256", "BLOCK = 512"),
        ("refs.py", "+ 1", "+ 10"),
        ("refs.py", "x + 2", "x + 20"),
        ("refs.py", "print(3)", "print(30)"),
        ("refs.py", "import tools", "import tools, math\ndef new(): return math.e"),
        ("refs.py", "import numpy as np\nimport triton", "import triton\nimport numpy as np"),
        ("refs.py", "def ref(x):", "def ref(x: np.ndarray) -> np.ndarray:"),
        ("refs.py", "GAIN = 2", "GAIN = 2\ndef x(): pass"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nC = np.float32(np.sqrt(2))\nROWS, COLS = 1, 2"),
        ("refs.py", "GAIN = 2", "GAIN = 2\ndef new(x, dtype=np.dtype('f4')): pass"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nimport typing\nif typing.TYPE_CHECKING: import torch"),
        ("helpers.py", "4", "40"),
        ("deep.py", "6", "60"),
        ("tools.py", "8", "80"),
    ],
)
def test_what_a_function_cannot_reach_does_not_count(edit):
    assert not differs(*edit)


@pytest.mark.parametrize(
    "edit",
    [
        ("refs.py", "GAIN = 2", "GAIN = 3"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nGAIN += 1"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nnp.tanh = np.sin"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nIDLE = setattr(np, 'tanh', np.sin)"),
        ("refs.py", "GAIN = 2", "GAIN = 2\ndef idle(x=np.seterr(all='raise')): pass"),
        ("refs.py", "GAIN = 2", "GAIN = 2\ndef scale(x): return x"),
        ("refs.py", "GAIN = 2", "GAIN = 2\n@tools.register\ndef idle(): pass"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nclass Idle:\n    np.tanh = np.sin"),
        ("refs.py", "import numpy as np", "import cupy as np"),
        ("refs.py", "used as scale, unused", "unused as scale, unused"),
        ("refs.py", "print(3)", "print(3)\nelse:\n    GAIN = 3"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nIDLE, GAIN = 1, 3"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nIDLE, np.tanh = 1, np.sin"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nIDLE = np.negative(GAIN, GAIN)"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nIDLE = np.negative(GAIN, out=GAIN)"),
        ("refs.py", "GAIN = 2", "GAIN = 2\nIDLE = np.random.seed(1)"),
        ("deep.py", "5", "50"),
        ("tools.py", "7", "70"),
        ("tools.py", "def idle", "def __getattr__"),
        ("tools.py", "def idle", "import numpy\nnumpy.tanh = None\ndef idle"),
        ("late.py", "9", "90"),
        ("late.py", "9", "("),
    ],
)
def test_what_it_can_reach_or_what_runs_on_import_does(edit):
    assert differs(*edit)


@pytest.mark.parametrize(
    ("call", "edit"),
    [
        ("globals()['ta' + 'nh']", ("refs.py", "x + 2", "x + 20")),
        ("getattr(tools, 'id' + 'le')", ("tools.py", "8", "80")),
        ("vars(tools)['idle']", ("tools.py", "8", "80")),
        ("importlib.import_module('helpers').unused", ("helpers.py", "4", "40")),
        ("runpy.run_path('helpers.py')['unused']", ("helpers.py", "4", "40")),
    ],
)
def test_a_lookup_by_a_computed_name_reaches_everything_there(call, edit):
    assert differs(*edit, FILES | {"refs.py": FILES["refs.py"].replace("tools.shift", call)})


@pytest.mark.parametrize(
    "function",
    [
        "def ref(x, S=S): return x * S",
        "def ref(x):\n    global S\n    S += 1\n    return x * S",
        "def ref(x): return [S for S in x] + [S]",
        "def ref(x):\n    def inner(S): return S\n    return inner(x) * S",
    ],
)
def test_a_variable_of_the_same_name_hides_no_use_of_the_modules(function):
    assert differs("refs.py", "S = 1", "S = 2", {"refs.py": f"S = 1\n{function}\n"})


def test_functions_may_trade_places_unless_one_replaces_the_other():
    ref, one, two = "def ref(x): return f(x)\n", "def f(x): return 1\n", "def f(x): return 2\n"
    assert digest({"refs.py": ref + one}) == digest({"refs.py": one + ref})
    assert digest({"refs.py": ref + one + two}) != digest({"refs.py": ref + two + one})
