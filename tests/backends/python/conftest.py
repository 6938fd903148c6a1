from contextlib import ExitStack, suppress
from textwrap import dedent

import pytest

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.python import PYTHON
from kernel_ledger.backends.python import runtime as python


@pytest.fixture
def load(tmp_path):
    """Write `k.py` and load it."""

    def load(text, **keys):
        (tmp_path / "k.py").write_text(dedent(text).lstrip("\n"))
        code = PYTHON.code(("k.py",), **keys)
        program = python.connect(code.platform, None).load(tmp_path, code)
        programs.callback(program.close)
        return program

    with suppress(KernelError), ExitStack() as programs:
        yield load
