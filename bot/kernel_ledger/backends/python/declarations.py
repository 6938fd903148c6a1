"""A Python source's functions, read without running it."""

from __future__ import annotations

import ast
from pathlib import Path

from kernel_ledger.backends.base import KernelError, Parameter, Signature
from kernel_ledger.backends.model import Code
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree


def only_source(code: Code) -> str:
    if len(code.sources) != 1:
        raise CheckError("a Python function has one `source`; let it import the other files")
    return code.sources[0]


def signatures(root: Path, code: Code) -> list[Signature]:
    path = only_source(code)
    text = DiskTree(root).text(path)
    if text is None:
        raise CheckError("no such file", file=path)
    try:
        module = ast.parse(text)
    except SyntaxError as error:
        raise KernelError(f"SyntaxError: {error.msg}", path, error.lineno) from None
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    return [_signature(function) for function in functions if _is_launcher(function)]


def _is_launcher(function: ast.FunctionDef) -> bool:
    on_device = any("triton." in ast.unparse(mark) for mark in function.decorator_list)
    return not (on_device or function.name.startswith("_"))


def _signature(function: ast.FunctionDef) -> Signature:
    """The parameters without a default. Only an annotation tells a scalar from a tensor."""
    positional = function.args.posonlyargs + function.args.args
    written = _written(function)
    parameters = [
        Parameter(p.arg, "scalar")
        if p.annotation and ast.unparse(p.annotation) in ("int", "float", "bool")
        else Parameter(p.arg, "tensor", writable=p.arg in written)
        for p in positional[: len(positional) - len(function.args.defaults)]
    ]
    return Signature(function.name, tuple(parameters))


def _written(function: ast.FunctionDef) -> set[str]:
    """Names that stand as `name[…] = …` or `out=name`."""
    return {
        ast.unparse(node.value)
        for node in ast.walk(function)
        if (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store))
        or (isinstance(node, ast.keyword) and node.arg == "out")
    }
