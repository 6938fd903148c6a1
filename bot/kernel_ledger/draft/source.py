"""What a source says of itself: how it is built, and which of its entries computes the op."""

from __future__ import annotations

import posixpath
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from kernel_ledger.backends import BACKENDS
from kernel_ledger.backends.base import KernelError, Signature
from kernel_ledger.backends.model import Backend, Code, Drafting
from kernel_ledger.core.includes import find_include
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.draft import names
from kernel_ledger.draft.document import Node, Value, guess, listed, quoted
from kernel_ledger.ops.model import Op

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:include|define|if|pragma)", re.MULTILINE)
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:if|elif).*", re.MULTILINE)
_BRACE = re.compile(r"[{}]")
_MACRO = r"\b[A-Z][A-Z_0-9]*\b"


@dataclass(frozen=True)
class Source:
    code: Code
    text: str  # with all that it includes, but no comments and no other entries
    defines: Mapping[str, Value]
    signature: Signature
    name: str  # for the kernel, if it is given none

    @property
    def language(self) -> Drafting:
        assert self.code.backend.drafting
        return self.code.backend.drafting

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, self.text) is not None

    def constants(self, pattern: str) -> list[int]:
        """The whole numbers that are given a name which matches."""
        found = re.findall(r"(?:#\s*define\s+(\w+)\s+|\b(\w+)\s*=\s*)\(?(\d{1,4})u?\b", self.text)
        return [int(n) for a, b, n in found if int(n) and re.fullmatch(pattern, a or b, re.I)]

    @property
    def keys(self) -> dict[str, Node]:
        code, entry = self.code, self.signature.entry
        keys: dict[str, Node] = {"backend": Value(code.backend.name)}
        keys["source"] = Value(quoted(code.sources[0]))
        if entry != "main":
            keys["entry"] = Value(quoted(entry))
        options = vars(code.options)
        keys |= {key: Value(options[key]) for key in self.language.for_directives if options[key]}
        if options["include"]:
            folders = listed([quoted(folder) for folder in options["include"]])
            keys["include"] = guess(folders, "where its headers were found")
        return keys


def read_source(tree: DiskTree, path: str, op: Op, entry: str | None) -> Source:
    file = PurePosixPath(path)
    if tree.read(path) is None:
        raise CheckError("there is no such file", file=path)
    readers = {
        suffix: (one, one.drafting)
        for one in BACKENDS.values()
        if one.drafting
        for suffix in one.drafting.suffixes
    }
    if file.suffix.lower() not in readers:
        message = f"init reads {', '.join(readers)} files; write other contracts by hand"
        raise CheckError(message, file=path)
    backend, language = readers[file.suffix.lower()]
    code = backend.code([path], include=_include_folders(tree, path, backend))
    files = backend.closure(tree, code).files
    text = "\n".join(backend.code_of(tree.text(one) or "") for one in files)
    defines: dict[str, Value] = {}
    if language.for_directives and _DIRECTIVE.search(text):
        code = replace(code, options=replace(code.options, **language.for_directives))
        defines = dict(_host_macros(text, op))

    prelude = "".join(f"#define {name} {value.text}\n" for name, value in defines.items())
    instance = language.instance.format(entry=entry) if "<" in (entry or "") else ""
    found = _signatures(tree, code, files, prelude, instance)
    signature = _entry(found, op, entry, path, language.advice)
    name = file.stem
    if language.named_entries or found[1:]:
        name = signature.entry.partition("(")[0]
    elif any(names.names_the_op(macro, op) for macro in defines):
        name = f"{name}_{op.name}"
    slug = "_".join(names.words(name))[:120].strip("_")
    return Source(code, _without_others(text, signature.entry), defines, signature, slug or op.name)


def function_name(entry: str) -> str:
    """Without a namespace, a template's arguments or an overload's types."""
    return re.split(r"[<(]", entry)[0].rpartition("::")[2]


def _without_others(text: str, entry: str) -> str:
    """What another kernel of the file does says nothing about this one's launch."""
    own = re.compile(rf"\b{re.escape(function_name(entry))}\s*\(")
    for head in reversed(list(re.finditer(r"(?:\b__global__|@compute)\b[^;{}]*(?={)", text))):
        depth = 0
        for brace in () if own.search(head[0]) else _BRACE.finditer(text, head.end()):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                text = text[: head.start()] + text[brace.end() :]
                break
    return text


def _include_folders(tree: DiskTree, path: str, backend: Backend) -> tuple[str, ...]:
    """For each header that is not beside its includer, the nearest folder that has it."""

    def distance(file: str) -> int:
        return posixpath.relpath(f"/{file}", f"/{path}").count("/")

    folders: list[str] = []
    files = [path]
    for file in files:
        for line in _INCLUDE.finditer(backend.code_of(tree.text(file) or "")):
            header = find_include(tree, line[1], file, folders)
            if header is None and line[0].endswith('"'):
                header = min(tree.glob(f"**/{line[1]}"), key=distance, default=None)
                folders += [header.removesuffix(line[1]).rstrip("/") or "."] if header else []
            files += [header] if header and header not in files else []
    return tuple(dict.fromkeys(folders))


def _host_macros(text: str, op: Op) -> Iterator[tuple[str, Value]]:
    """The macros that a shader leaves for its host to define."""

    def undeclared(places: Sequence[str]) -> list[str]:
        macros = dict.fromkeys(re.findall(_MACRO, " ".join(places)))
        declared = r"\b(?:define|const|override|alias|struct)\s+"
        return [macro for macro in macros if not re.search(rf"{declared}{macro}\b", text)]

    tested = re.findall(r"\w+", " ".join(_CONDITION.findall(text)))
    if choices := [macro for macro in tested if names.names_the_op(macro, op)]:
        yield min(choices, key=len), guess("1", f"it selects {op.name}")
    sizes = undeclared(re.findall(r"@workgroup_size\(([^)]*)\)", text))
    for macro in sizes:
        yield macro, guess("16" if sizes[1:] else "256", "the workgroup's size")
    for macro in undeclared(re.findall(r"\barray<\s*(?:vec\d<\s*)?(\w+)", text)):
        yield macro, guess("f32", "the type of the elements")


def _signatures(
    tree: DiskTree, code: Code, files: Sequence[str], before: str, after: str
) -> list[Signature]:
    """Extra lines go round a copy, since nothing may be written in the repository yet."""
    try:
        if not (before or after):
            return code.backend.runtime.signatures(tree.root, code)
        with tempfile.TemporaryDirectory(prefix="kernel-ledger-") as folder:
            first, last = "init-defines", "--entry"
            texts = {first: before, **{f: tree.text(f) or "" for f in files}, last: f"{after}\n"}
            for name, text in texts.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text, encoding="utf-8")
            joined = replace(code, sources=(first, *code.sources, last))
            return code.backend.runtime.signatures(Path(folder), joined)
    except KernelError as error:
        file = error.file or code.sources[0]
        raise CheckError(f"does not compile: {error}", file=file, line=error.line) from None


def _entry(
    found: Sequence[Signature], op: Op, wanted: str | None, path: str, advice: str
) -> Signature:
    def bare(entry: str) -> str:
        return "::" + "".join(entry.split())

    entries = [one.entry for one in found]
    advice = advice and f"; {advice}"
    if not found:
        raise CheckError(f"has no entry point{advice}", file=path)
    if wanted:
        fitting = [one for one in found if bare(one.entry).endswith(bare(wanted))]
        if not fitting:
            raise CheckError(unknown("entry", wanted, entries), file=path)
        fitting = [one for one in fitting if one.entry == wanted] or fitting
    else:
        fitting = [one for one in found if names.names_the_op(one.entry, op)] or list(found)
        fitting = [one for one in fitting if not re.search("backward|bwd", one.entry)] or fitting
    if fitting[1:]:
        choices = ", ".join(one.entry for one in fitting)
        message = f"can't tell which entry is {op.name}; give --entry with one of {choices}"
        raise CheckError(message + advice, file=path)
    return fitting[0]
