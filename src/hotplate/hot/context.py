"""What a build knows besides its files, and what one template hands down to those inside it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import Place, Problem
from hotplate.model.graph import Expansion, Lookup, ScopeState, child_address
from hotplate.model.records import Policy
from hotplate.model.values import Json, Path
from .environment import Environment
from .registry import Registry, Target
from .source import Source, is_url
from .template import Template, read_template
from .usage import ANYTHING


@dataclass(frozen=True)
class Context:
    stack_name: str
    stack_id: str
    project_id: str
    offline: bool = False  # parameters without a value are Unknown, and nothing is deferred
    previous: Source | None = None  # what was applied last


class Undecided(Exception):
    """A value that is not known yet decides which resources there are."""


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    lookups: list[Lookup] = field(default_factory=list)

    @contextmanager
    def forgiving(self) -> Iterator[list[Problem]]:
        """The faults found meanwhile become warnings. Afterwards they are also in the list."""
        before, faults = len(self.problems), list[Problem]()
        yield faults
        faults += self.problems[before:]
        del self.problems[before:]
        self.warnings += [replace(fault, address=None) for fault in faults]


@dataclass
class Run:
    """Shared by every template and group of one build."""

    source: Source
    context: Context
    # Templates and groups hold each other, so the way to open them all is handed down from the top.
    expand: Callable[["Use", Json, ScopeState], Expansion | None]
    environment: Environment = field(default_factory=Environment)
    templates: dict[str, Template] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)  # of each scope's items
    total: int = 0
    least: dict[str, int] = field(default_factory=dict)  # how many resources each file surely makes
    excess: Problem | None = None  # once a limit is passed, nothing more is worked out
    advised: set[str] = field(default_factory=set)  # templates whose warnings have been given

    def template(self, name: str) -> Template:
        """Raises InputError if the file is not YAML."""
        if name not in self.templates:
            self.templates[name] = read_template(name, self.source.shown(name), self.source.document(name)[0])
        return self.templates[name]

    def count(self, address: str, items: int) -> int:
        """How many resources the stack has so far. Expanding a scope again does not add to that."""
        self.total += items - self.counts.get(address, 0)
        self.counts[address] = items
        return self.total


@dataclass(frozen=True)
class Frame:
    """The place of one template or group in the stack."""

    run: Run
    address: str
    stack_name: str
    stack_id: str
    registry: Registry
    files: tuple[str, ...]  # the templates around it, innermost first
    facade: Json | None = None  # for `resource_facade`
    project_id: str | None = None  # if it is not that of the stack
    depth: int = 0
    copies: int = 1  # how many like it there probably are, so that a vast stack is refused early
    doubtful: bool = False  # offline: it may not exist at all
    pause: float = 0
    may_replace: bool = True
    is_group: bool = False
    nulls: frozenset[str] = frozenset()  # the properties that a group left out because they were null
    # The top template's changed parameters that one of this template's parameters is built from.
    origins: Callable[[str], Iterable[str]] = lambda name: ()

    def but(self, **changes: Any) -> "Frame":
        return replace(self, **changes)

    def linked(self, written: str) -> str | None:
        """The file that a name means. A group's member may have been named further out."""
        is_remote = False
        for file in self.files:
            is_remote = is_remote or is_url(file)
            name = self.run.source.links.get(file, {}).get(written)
            if name and (is_url(name) or not is_remote or file == self.files[0]):
                return name
        return None

    def attributes_read(self, resource: str) -> list[str]:
        """Those of one resource that its own template asks for, or one further out through `resource.NAME`."""
        if self.is_group:
            return [ANYTHING]
        own, *outer = (self.run.template(file).attributes_read for file in self.files)
        found = {*own.get(resource, ()), *own.get(ANYTHING, ())}
        return sorted(found.union(*(asked.get(f"resource.{resource}", ()) for asked in outer)))


Locate = Callable[[Path], Place]
Trace = Callable[[Path], list[str]]  # the changed parameters that part of a definition is built from


@dataclass(frozen=True)
class Use:
    """A resource that holds others: a nested template or a group."""

    outer: Frame
    name: str
    target: Target
    locate: Locate  # from the top of its definition
    trace: Trace
    policy: Policy

    @property
    def address(self) -> str:
        return child_address(self.outer.address, self.name)
