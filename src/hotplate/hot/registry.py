"""An environment's `resource_registry`: which type or template a resource really is."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import field, replace
from fnmatch import fnmatchcase
from typing import Any

from hotplate.files import place_of
from hotplate.model.classes import dataclass
from hotplate.model.errors import NOWHERE, InputError, Place, Problem, closest
from .source import is_url

TEMPLATE_ENDINGS = (".yaml", ".template", ".yml", ".hot", ".json")
NOT_TYPES = ("base_url", "hooks", "restricted_actions")
CHOICES = {
    "hooks": [f"{when}-{verb}" for verb in ("create", "update", "delete") for when in ("pre", "post")],
    "restricted_actions": ["update", "replace"],
}


def is_template_name(name: str) -> bool:
    return is_url(name) or name.endswith(TEMPLATE_ENDINGS)


def file_entries(environment: Any) -> Iterator[tuple[str, str | None, Place]]:
    """Each file that a registry names, with the `base_url` that it is relative to."""

    def walk(level: Any, base: str | None) -> Iterator[tuple[str, str | None, Place]]:
        base = _base(level, base)
        for key, value in level.items():
            if isinstance(value, dict):
                yield from walk(value, base)
            elif key not in NOT_TYPES and _is_file(value):
                yield value, base, place_of(level, [key])

    if isinstance(environment, dict) and isinstance(top := environment.get("resource_registry"), dict):
        yield from walk(top, None)


def _base(level: Mapping[str, Any], outer: str | None) -> str | None:
    return base if isinstance(base := level.get("base_url"), str) else outer


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and (is_template_name(value) or "::" not in value)


# As in Heat's default environment, by how the names start.
RENAMED = {"OS::Quantum": "OS::Neutron", "OS::Ceilometer::Gnocchi": "OS::Aodh::Gnocchi"}


@dataclass(frozen=True)
class Target:
    name: str  # of a type, or of a file in the Source
    is_file: bool = False


@dataclass
class Level:
    """What is said of a whole stack, or of one resource and those inside it."""

    types: dict[str, Target] = field(default_factory=dict)
    inside: dict[str, "Level"] = field(default_factory=dict)
    words: dict[str, frozenset[str]] = field(default_factory=dict)  # by the keys of CHOICES
    place: Place = NOWHERE

    @property
    def restricts(self) -> bool:
        return bool(self.words.get("restricted_actions")) or any(
            level.restricts for level in self.inside.values()
        )

    def read(
        self, written: Any, links: Mapping[str, str], problems: list[Problem], base: str | None, top: bool
    ) -> None:
        """Add one environment's entries to those of the environments before it."""
        base = _base(written, base)
        for key, value in written.items():
            place = place_of(written, [key])
            if key == "base_url" or (key == "restricted_actions" and not value):
                continue
            if key in CHOICES:
                self._read_words(key, value or [], place, problems)
            elif isinstance(value, dict) and top and key == "resources":
                self.read(value, links, problems, base, top=False)
            elif isinstance(value, dict) and not top:
                self.inside.setdefault(key, Level(place=place)).read(value, links, problems, base, top=False)
            elif value is None:
                for name in [name for name in self.types if _covers(key, name)]:
                    del self.types[name]
            elif not isinstance(value, str):
                problems.append(Problem(f"'{key}' must be mapped to a type or a template file", place))
            elif _is_file(value):
                self.types[key] = Target(links[value if base is None else f"{base}\n{value}"], is_file=True)
            else:
                self.types[key] = Target(value)

    def _read_words(self, key: str, value: Any, place: Place, problems: list[Problem]) -> None:
        """Restrictions add up. A later file's hooks take the place of an earlier one's."""
        words = value if isinstance(value, list) else [value]
        if words and self.place == NOWHERE:
            outcome = "pause" if key == "hooks" else "protect"
            hint = "put it under `resources:` and a resource's name, or '*' for all"
            problems.append(Problem(f"{key} would {outcome} nothing here", place, hint=hint))
        for word in (word for word in words if word not in CHOICES[key]):
            hint = closest(str(word), CHOICES[key]) or f"use {', '.join(CHOICES[key])}"
            problems.append(Problem(f"{key} cannot have '{word}'", place, hint=hint))
        earlier = () if key == "hooks" else self.words.get(key, ())
        self.words[key] = frozenset((*earlier, *map(str, words)))


def _fits(resource: str, pattern: str) -> bool:
    return pattern == resource or fnmatchcase(resource, pattern)


def _covers(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


@dataclass(frozen=True)
class Registry:
    """The entries that apply within one template or group."""

    types: Mapping[str, Target] = field(default_factory=dict)
    resources: tuple[tuple[str, Level], ...] = ()  # by a pattern of names
    optional: frozenset[str] = frozenset()  # patterns that were written for other templates as well

    def astray(self, names: Collection[str]) -> Iterator[tuple[Problem, bool]]:
        """Each entry that fits none of these resources, with whether it was meant to protect one."""
        for pattern, level in self.resources:
            if pattern not in self.optional and not any(_fits(name, pattern) for name in names):
                outcome = (
                    "so its restricted_actions protect nothing" if level.restricts else "so it has no effect"
                )
                message = f"the resource_registry names '{pattern}', which is no resource here, {outcome}"
                hint = closest(pattern, names) or "correct the name, or remove the entry"
                yield Problem(message, level.place, hint=hint), level.restricts

    def _levels(self, resource: str) -> list[Level]:
        """Those that apply to a resource, with an exact name before a pattern."""
        matching = [entry for entry in self.resources if _fits(resource, entry[0])]
        return [level for _, level in sorted(matching, key=lambda entry: entry[0] != resource)]

    def words(self, key: str, resource: str) -> frozenset[str]:
        """Its `hooks` or its `restricted_actions`."""
        return frozenset(word for level in self._levels(resource) for word in level.words.get(key, ()))

    def choices(self, type_name: str, resource: str, path: tuple[str, ...] = ()) -> Iterator[Target]:
        """What a type may stand for, in Heat's order. The first that exists is the one."""
        if type_name in path or len(path) > 50:
            circle = " -> ".join((*path, type_name)[:6])
            raise InputError(f"the resource_registry maps types in a circle: {circle}")
        targets = [level.types[type_name] for level in self._levels(resource) if type_name in level.types]
        for pattern in sorted(pattern for pattern in self.types if _covers(pattern, type_name)):
            target = self.types[pattern]
            if pattern.endswith("*") and target.name.endswith("*"):
                target = Target(target.name[:-1] + type_name[len(pattern) - 1 :])
            targets.append(target)
        targets += [
            Target(type_name.replace(old, new, 1))
            for old, new in RENAMED.items()
            if type_name.startswith(old)
        ]
        for target in targets:
            if target.is_file:
                yield target
            elif target.name != type_name:
                yield from self.choices(target.name, resource, (*path, type_name))
        # A mapping to something that does not exist is a mistake, unless a wildcard made it.
        if type_name not in self.types or self.types[type_name].name == type_name:
            yield Target(type_name)

    def within(self, resource: str, template: str | None = None) -> "Registry":
        """For what is inside a resource. A template that stands in for a type can use the real one."""
        if not (self.types or self.resources):
            return self
        inner = tuple(entry for level in self._levels(resource) for entry in level.inside.items())
        types = {
            name: target for name, target in self.types.items() if target != Target(template or "", True)
        }
        own = (level for name, level in self.resources if name == resource and name not in self.optional)
        optional = {name for name, _ in inner} - {name for level in own for name in level.inside}
        return replace(self, types=types, resources=inner, optional=frozenset(optional))
