"""From SLS files to a flat list of states: `include`, `extend`, `exclude` and `names`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from hotplate.files import Map, place_of
from hotplate.model.errors import NOWHERE, InputError, Place, Problem, closest
from hotplate.model.values import Json
from .reader import Facts, included, includes, read
from .tree import SlsFile, Tree

MOST_STATES = 20_000
_TOO_MANY = f"there are more states than the limit of {MOST_STATES:,}"
# With this argument our formulas say which key of the pillar a state came from, so that errors point there.
SOURCE = "__source__"
_ADDED_BY_EXTEND = ("require", "watch", "onchanges", "onfail")


@dataclass(eq=False)
class Chunk:
    """One call of one state function."""

    id: str
    module: str
    function: str
    arguments: Json = field(default_factory=dict)
    sls: str = ""
    place: Place = NOWHERE
    places: dict[str, Place] = field(default_factory=dict)  # of the arguments
    source: tuple[str | int, ...] = ()  # for a state of our formulas, the path of its entry in the pillar

    @property
    def name(self) -> str:
        return str(self.arguments.get("name", self.id))

    @property
    def call(self) -> str:
        return f"{self.module}.{self.function}"

    @property
    def tag(self) -> str:
        return f"{self.module}_|-{self.id}_|-{self.name}_|-{self.function}"

    def locate(self, path: Sequence[Any] = ()) -> Place:
        if not path or path[0] not in self.places:
            return self.place
        if len(path) == 1 or SOURCE in self.places:
            return self.places[path[0]]
        return place_of(self.arguments.get(path[0]), path[1:], self.places[path[0]])

    def problem(self, message: str, *path: Any, hint: str | None = None) -> Problem:
        return Problem(message, self.locate(path), self.id, hint)


class Highstate:
    """`chunks` are in written order, with included files first. Faults go to `problems`."""

    def __init__(self, names: Sequence[str], tree: Tree, facts: Facts) -> None:
        self._tree, self._facts = tree, facts
        self.problems: list[Problem] = []
        self.includes: dict[str, list[str]] = {}  # by SLS
        self._declared: dict[str, list[Chunk]] = {}
        self._extensions: list[Chunk] = []
        self._excluded: list[tuple[str, str]] = []
        self._seen: set[str] = set()
        for name in names:
            try:
                self._load(tree.given(name), 0)
            except InputError as error:
                self.problems += error.problems
        self.is_whole = not self.problems  # if not, a state that seems missing may be in what was not read
        self._extend()
        self.chunks: list[Chunk] = []
        for chunk in (chunk for group in self._declared.values() for chunk in group):
            if not self._is_excluded(chunk):
                self.chunks += self._for_each_name(chunk)
            if len(self.chunks) > MOST_STATES:
                raise InputError(chunk.problem(_TOO_MANY))

    def _load(self, file: SlsFile, depth: int) -> None:
        if (real := os.path.realpath(file.path)) in self._seen:
            return
        self._seen.add(real)
        self.includes[file.sls] = []
        data = read(file, self._tree, self._facts)
        if len(self._declared) + len(data) > MOST_STATES:
            raise InputError(_TOO_MANY, place=Place(file.path))
        for entry, place in includes(data):
            try:
                other = included(entry, file, self._tree, place, depth)
                self.includes[file.sls].append(other.sls)
                self._load(other, depth + 1)
            except InputError as error:
                self.problems += error.problems
        for key, body in data.items():
            if key == "exclude":
                self._exclude(data)
            elif key == "extend" and isinstance(body, Map):
                self._extensions += [chunk for name in body for chunk in self._declaration(body, name, file)]
            elif first := self._declared.get(str(key)):
                message = f"this ID is also used at {first[0].place}"
                hint = "rename one, and keep the object's name in `name`"
                self.problems.append(Problem(message, place_of(data, (key,)), str(key), hint))
            else:
                self._declared[str(key)] = list(self._declaration(data, key, file))

    def _declaration(self, data: Map, key: Any, file: SlsFile) -> Iterator[Chunk]:
        body, state_id = data[key], str(key)
        if isinstance(body, str) and "." in body:
            body = {body: []}
        if not isinstance(body, dict) or not body:
            hint = (
                "under an ID comes a state function such as `novav21.flavor_present:`, and under that a list"
            )
            self.problems.append(Problem("this is not a state", place_of(data, (key,)), state_id, hint))
            return
        modules = set()
        for call, listed in body.items():
            module, _, function = str(call).partition(".")
            chunk = Chunk(state_id, module, function, {}, file.sls, place_of(data, (key, call)))
            if module in modules:
                self.problems.append(chunk.problem(f"one ID can have only one '{module}' state"))
            elif listed is None or isinstance(listed, list):
                self._take_arguments(chunk, listed or [])
                self._point_at_pillar(chunk)
                yield chunk
            else:
                hint = "write each argument as `- key: value`"
                self.problems.append(chunk.problem(f"the arguments of '{call}' must be a list", hint=hint))
            modules.add(module)

    def _take_arguments(self, chunk: Chunk, listed: list[Any]) -> None:
        given = set()
        for at, item in enumerate(listed):
            place = place_of(listed, (at,), chunk.place)
            if isinstance(item, str) and not chunk.function:
                chunk.function = item
            elif not isinstance(item, dict):
                hint = "write it as `- key: value`, with a space after the colon"
                if isinstance(item, str) and re.search(r":[^\S\x00-\x7f]", item):
                    hint = "the space after the colon is a no-break one; type it again"
                self.problems.append(Problem("this is not an argument", place, chunk.id, hint))
            else:
                for key, value in item.items():
                    where, name = place_of(item, (key,), place), str(key)
                    if name in given and name in _ADDED_BY_EXTEND:
                        value = _joined(chunk.arguments[name], value)
                    elif name in given:
                        self.problems.append(Problem(f"'{name}' is given twice", where, chunk.id))
                    given.add(name)
                    chunk.arguments[name], chunk.places[name] = value, where

    def _point_at_pillar(self, chunk: Chunk) -> None:
        path = chunk.arguments.pop(SOURCE, None)
        if isinstance(path, list) and all(isinstance(key, str | int) for key in path):
            chunk.source, chunk.place = tuple(path), self._facts.place(path) or chunk.place
            chunk.places = {key: self._facts.place([*path, key]) or at for key, at in chunk.places.items()}

    def _extend(self) -> None:
        for more in self._extensions:
            group = self._declared.get(more.id)
            if group is None:
                if self.is_whole:
                    hint = closest(more.id, self._declared) or "include the SLS that has it"
                    self.problems.append(more.problem("there is no state with this ID to extend", hint=hint))
            elif chunk := next((chunk for chunk in group if chunk.module == more.module), None):
                chunk.function = more.function or chunk.function
                chunk.places.update(more.places)
                if "name" in more.arguments:
                    chunk.arguments.pop("names", None)
                for key, value in more.arguments.items():
                    is_added = key in _ADDED_BY_EXTEND and key in chunk.arguments
                    chunk.arguments[key] = _joined(chunk.arguments[key], value) if is_added else value
            else:
                group.append(more)

    def _exclude(self, data: Map) -> None:
        for entry in _joined(data["exclude"] or [], []):
            entry = {"sls": entry} if isinstance(entry, str) else entry
            if isinstance(entry, dict) and list(entry) in (["sls"], ["id"]):
                self._excluded += [(kind, str(text)) for kind, text in entry.items()]
            else:
                message = "`exclude` takes a list of `sls: NAME` and `id: ID`"
                self.problems.append(Problem(message, place_of(data, ("exclude",))))

    def _is_excluded(self, chunk: Chunk) -> bool:
        return any(
            chunk.id == text if kind == "id" else fnmatchcase(chunk.sls, text)
            for kind, text in self._excluded
        )

    def _for_each_name(self, chunk: Chunk) -> list[Chunk]:
        if "names" not in chunk.arguments:
            return [chunk]
        names, copies = chunk.arguments["names"], {}
        if not isinstance(names, list):
            self.problems.append(chunk.problem("names: must be a list", "names"))
            return []
        shared = {key: value for key, value in chunk.arguments.items() if key != "names"}
        for at, entry in enumerate(names[: MOST_STATES + 1]):
            name, own = (
                next(iter(entry.items())) if isinstance(entry, dict) and len(entry) == 1 else (entry, [])
            )
            if name is None or isinstance(name, dict | list) or not isinstance(own, list | None):
                message = "each of `names` is a name, or a name with a list of arguments"
                self.problems.append(chunk.problem(message, "names", at))
                continue
            places = {**chunk.places, "name": chunk.locate(("names", at))}
            copy = replace(chunk, arguments={**shared, "name": name}, places=places)
            self._take_arguments(copy, own or [])
            copies[copy.tag] = copy
        return list(copies.values())


def _joined(first: Any, second: Any) -> list[Any]:
    return [item for part in (first, second) for item in (part if isinstance(part, list) else [part])]
