"""A module's declarations, and the names that each one uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kernel_ledger.backends.wgpu.syntax import Group, Node, Nodes, ReadError, Word, spell, split

_KEYWORDS = ("alias", "const", "fn", "override", "struct", "var")
_DIRECTIVES = ("enable", "requires", "diagnostic", "const_assert")


@dataclass
class Uses:
    names: set[str] = field(default_factory=set)  # those that no local name hides
    members: set[str] = field(default_factory=set)
    lengths: set[str | None] = field(default_factory=set)  # of `arrayLength`; None if unknown


@dataclass(frozen=True)
class Declaration:
    """Something at module scope, a struct's member or a function's parameter."""

    keyword: str
    name: str
    line: int
    attributes: Mapping[str, Nodes]
    space: tuple[str, ...]  # of a `var`: its address space, then any access mode
    rest: Nodes  # all after the name

    @property
    def type(self) -> Nodes:
        return split(self.rest[1:], "=")[0] if self.rest[1:] and self.rest[0] == ":" else ()

    @property
    def value(self) -> Nodes:
        return self.rest[self.rest.index("=") + 1 :] if "=" in self.rest else ()

    @property
    def fields(self) -> list[Declaration]:
        """A struct's members, or a function's parameters."""
        if not self.rest or not isinstance(self.rest[0], Group):
            raise ReadError(f"expected a bracket after {self.name!r}", self.line)
        return [_declaration(nodes) for nodes in split(self.rest[0].items)]

    def uses(self) -> Uses:
        uses = Uses()
        if self.keyword == "struct":
            _scan([node for member in self.fields for node in member.type], set(), uses)
        elif self.keyword == "fn":
            _scan(self.rest[1:], {parameter.name for parameter in self.fields}, uses)
        else:
            _scan(self.rest, set(), uses)
        _scan(self.attributes.get("workgroup_size", ()), set(), uses)
        return uses


def declarations(nodes: Nodes) -> Iterator[Declaration]:
    start = 0
    for end, node in enumerate(nodes):
        if node == ";" or (isinstance(node, Group) and node.bracket == "{"):
            run = nodes[start : end if node == ";" else end + 1]
            start = end + 1
            if run and run[0] not in _DIRECTIVES:
                declaration = _declaration(run)
                if not declaration.keyword:
                    message = f"expected a declaration, and found {declaration.name!r}"
                    raise ReadError(message, declaration.line)
                yield declaration


def _declaration(nodes: Nodes) -> Declaration:
    rest = list(nodes)
    attributes: dict[str, Nodes] = {}
    while len(rest) > 2 and rest[0] == "@":
        arguments = rest[2]
        items = arguments.items if isinstance(arguments, Group) else []
        attributes[str(rest[1])] = items[:-1] if items and items[-1] == "," else items
        del rest[: 3 if isinstance(arguments, Group) else 2]
    keyword = str(rest.pop(0)) if rest and rest[0] in _KEYWORDS else ""
    space: tuple[str, ...] = ()
    if keyword == "var" and rest and isinstance(template := rest[0], Group):
        space = tuple(map(spell, split(template.items)))
        del rest[0]
    if not rest or not isinstance(name := rest[0], Word):
        line = next((node.line for node in nodes if isinstance(node, Word)), None)
        raise ReadError("expected a name", line)
    return Declaration(keyword, str(name), name.line, attributes, space, rest[1:])


def _scan(nodes: Nodes, outer: set[str], uses: Uses) -> set[str]:
    """Note what a block uses, and give the local names at its end."""
    local = set(outer)
    header: set[str] = set()  # what a `for` declares, which its body sees
    naming, declared = False, ""
    previous: Node | None = None
    for node in nodes:
        if isinstance(node, Group):
            if previous == "arrayLength":
                uses.lengths.add(_measured(node.items, local))
            inner = _scan(node.items, local | header, uses)
            header = inner if previous == "for" else set()
        elif node in ("let", "var", "const"):
            naming = True
        elif naming:
            naming, declared = False, node
        elif node == ";":
            local.add(declared)  # only now, since `let x = x[0];` reads the outer `x`
        elif previous == ".":
            uses.members.add(node)
        elif node not in local:
            uses.names.add(node)
        previous = node
    return local


def _measured(argument: Nodes, local: set[str]) -> str | None:
    """The variable in `arrayLength(&x)` or `arrayLength(&(x.data))`."""
    first = next((node for node in argument if node not in ("&", "*")), None)
    if isinstance(first, Group):
        return _measured(first.items, local)
    return None if first in local else first
