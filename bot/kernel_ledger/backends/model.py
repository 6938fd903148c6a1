"""What a back end says of itself, with no device and no NumPy; and a kernel's code for one."""

from __future__ import annotations

import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, Self, cast

from kernel_ledger.backends.directives import Macros
from kernel_ledger.core import outline
from kernel_ledger.core.devices import Platform
from kernel_ledger.core.fingerprint import NAMED, PATHS
from kernel_ledger.core.includes import Closure, Function
from kernel_ledger.core.tree import Tree

if TYPE_CHECKING:
    from kernel_ledger.backends.base import Runtime


@dataclass(frozen=True)
class CodeOptions:
    """A back end's own keys, one field to a key. Its annotation checks a contract's value."""

    @classmethod
    def of(cls, code: Code) -> Self:
        assert isinstance(code.options, cls)
        return code.options


def about(description: str, *, paths: bool = False) -> dict[str, object]:
    """An option's metadata. With `paths`, a revision holds what they lead to and not the names."""
    return {"description": description, **(PATHS if paths else {})}


@dataclass(frozen=True)
class Code:
    """A kernel's sources, and how they are built. Paths start at the repository's root."""

    backend: Backend = field(metadata=NAMED)
    sources: tuple[str, ...] = field(metadata=PATHS)
    options: CodeOptions
    pythonpath: tuple[str, ...] = field(default=(), metadata=PATHS)
    returns: tuple[str, ...] = ()  # tensors' names, or "_" for a returned value that is dropped
    gradients: tuple[str, ...] = ()  # the inputs that require one

    @property
    def platform(self) -> Platform:
        return self.backend.platform(self)


@dataclass(frozen=True)
class Drafting:
    """What `init` has to know of a language."""

    suffixes: tuple[str, ...]
    group: str  # its word for the threads that run together
    pointers: bool  # whether tensors are pointers, which may be null, and not bindings
    named_entries: bool  # whether a file's only entry is named for what it does, and not `main`
    for_directives: Mapping[str, str] = field(default_factory=dict)  # the keys that `#if` needs
    instance: str = ""  # source that instantiates the template {entry}
    advice: str = ""  # for when no entry is found, or several


@dataclass(frozen=True)
class Backend(ABC):
    """It holds no state, and so reaches a worker as the name of its class."""

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]  # of the sources that are its own by default
    platforms: ClassVar[tuple[Platform, ...]]
    host_platforms: ClassVar[tuple[Platform, ...]] = ()  # those that are the CPU itself

    options: ClassVar[type[CodeOptions]] = CodeOptions
    # Of `contracts.schema.OPTIONAL`, the keys that a kernel:
    needs: ClassVar[tuple[str, ...]] = ()  # must have
    takes: ClassVar[tuple[str, ...]] = ()  # may have
    takes_if_own: ClassVar[tuple[str, ...]] = ()  # may have, but does not take from `defaults`
    takes_values: ClassVar[bool] = False  # whether `{value: …}` is passed as it stands
    # What a kernel gets for a tensor. A binding must be aligned, and an array holds its own strides
    # unless its step has a `grid`, where it is no more than a pointer.
    passes: ClassVar[Literal["bindings", "pointers", "arrays"]] = "bindings"
    flush_subnormals: ClassVar[bool] = False  # the key's default
    keeps_nans: ClassVar[bool] = True  # whether its language says what comes of a NaN
    unguarded: ClassVar[str] = "the kernel would see it"  # why a tensor may get no guard band
    head: ClassVar[str] = ""  # a pattern for the start of a function; see `outline.definitions`
    drafting: ClassVar[Drafting | None] = None

    # Modules, by name so that planning imports none of them.
    runtime_module: ClassVar[str]  # meets `base.Runtime`
    judging_module: ClassVar[str | None] = None  # meets `sweep.drivers.Judging`
    filling_module: ClassVar[str | None] = None  # meets `sweep.drivers.Filling`

    def __str__(self) -> str:
        return self.name

    @property
    def runtime(self) -> Runtime:
        return cast("Runtime", importlib.import_module(self.runtime_module))

    def code(
        self,
        sources: Sequence[str],
        pythonpath: Sequence[str] = (),
        returns: Sequence[str] = (),
        **options: object,
    ) -> Code:
        own = self.options(**options)
        return Code(self, tuple(sources), own, tuple(pythonpath), tuple(returns))

    def platform(self, code: Code) -> Platform:
        return self.platforms[0]

    @abstractmethod
    def closure(self, tree: Tree, code: Code, macros: Macros = ()) -> Closure:
        """The sources, and all in the repository that they can bring in, under any condition.

        `macros` are the texts that the contract's `defines` give.
        """

    @abstractmethod
    def code_of(self, text: str) -> str:
        """A text with its comments blanked. Every line keeps its number."""

    def holds_kernels(self, path: str, text: str) -> bool:
        """Whether a file is GPU source in this language, and so ought to have a contract."""
        return path.endswith(self.suffixes)

    def definitions(self, text: str, is_source: bool) -> Iterable[outline.Definition]:
        """The functions of a file, which is one of a contract's `source` or else is brought in."""
        return outline.definitions(self.code_of(text), self.head) if self.head else ()

    def branches(self, text: str) -> Iterable[outline.Branch]:
        return outline.branches(self.code_of(text))

    def entry_functions(self, code: Code, entries: Sequence[str]) -> list[Function]:
        """The entries that are functions of the repository's Python."""
        return []

    def reached(
        self, tree: Tree, code: Code, entries: Sequence[str], others: Sequence[Function]
    ) -> Callable[[str, str], bool]:
        """Tells by a file and a name whether an entry point is run. `others` are run too."""
        # An entry may have a namespace and template arguments, or be a mangled symbol.
        names = {word for entry in entries for word in re.findall(r"\w+", entry)}
        return lambda path, name: name in names or any(f"{len(name)}{name}" in e for e in entries)

    def has_autograd(self, code: Code) -> bool:
        """Whether a gradient can be sent back through what the kernel returns."""
        return False

    def shows_calls(self, code: Code) -> bool:
        """Whether the sources' text names the mathematical functions that the kernel calls."""
        return True
