"""Everything that a stack is made from, in a form that can be stored and used on another machine."""

import os
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from hotplate.files import HOT, parse_yaml
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, Problem
from hotplate.model.values import Json

FORMAT = 2  # the newest. One with neither `moves` nor `lapsed` is still written as 1.


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


@dataclass(frozen=True, repr=False)
class Source:
    """Files are named relative to the top template's folder, or by URL."""

    template: str
    files: Mapping[str, str]
    # For each file, the name in `files` of each file that it refers to, by the way it spells that.
    links: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    environments: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)  # of groups, from `hotplate scale`

    # From `hotplate move`, oldest first: an address as the template has it, and as the records now do.
    moves: tuple[tuple[str, str], ...] = ()
    lapsed: tuple[str, ...] = ()  # environments that came back with old inputs, so their `protect` is void
    # Of the checkout that it was read from. Another one has the same inputs.
    home: str = field(default="", compare=False)  # the top template's folder, as an absolute path
    crlf: tuple[str, ...] = field(default=(), compare=False)  # files whose lines ended so
    # Neither is stored. The folder makes messages name files as the user would.
    folder: str = field(default="", compare=False)
    parsed: dict[str, tuple[Any, list[Problem]]] = field(default_factory=dict, compare=False)

    def __repr__(self) -> str:
        return f"Source({self.template!r})"

    def shown(self, name: str) -> str:
        return name if is_url(name) or not self.folder else os.path.normpath(os.path.join(self.folder, name))

    def document(self, name: str) -> tuple[Any, list[Problem]]:
        """A file's data, which callers must not change, and the warnings from reading it."""
        if name not in self.parsed:
            warnings: list[Problem] = []
            self.parsed[name] = parse_yaml(self.files[name], self.shown(name), HOT, warnings), warnings
        return self.parsed[name]

    def to_json(self) -> Json:
        parts: Json = {
            "files": dict(sorted(self.files.items())),
            "links": {name: dict(sorted(to.items())) for name, to in sorted(self.links.items()) if to},
            "environments": list(self.environments),
            "parameters": dict(sorted(self.parameters.items())),
            "sizes": dict(sorted(self.sizes.items())),
            "moves": [list(move) for move in self.moves],
            "lapsed": list(self.lapsed),
            "home": self.home,
            "crlf": sorted(self.crlf),
        }
        given = {key: part for key, part in parts.items() if part}
        return {"format": 2 if self.moves or self.lapsed else 1, "template": self.template, **given}

    @classmethod
    def from_json(cls, data: Any) -> "Source":
        try:
            if data["format"] > FORMAT:
                raise InputError("this stack was saved by a newer Hotplate", hint="upgrade Hotplate")
            source = cls(
                data["template"],
                dict(data["files"]),
                {name: dict(targets) for name, targets in data.get("links", {}).items()},
                tuple(data.get("environments", ())),
                dict(data.get("parameters", {})),
                {address: int(size) for address, size in data.get("sizes", {}).items()},
                tuple((str(old), str(new)) for old, new in data.get("moves", ())),
                tuple(map(str, data.get("lapsed", ()))),
                str(data.get("home", "")),
                tuple(map(str, data.get("crlf", ()))),
            )
            linked = [name for targets in source.links.values() for name in targets.values()]
            if all(
                isinstance(source.files[name], str)
                for name in (source.template, *source.environments, *linked)
            ):
                return source
        except (LookupError, TypeError, ValueError, AttributeError):
            pass
        raise InputError("the saved copy of the template is damaged")

    @classmethod
    def from_shared(cls, data: Json, texts: Mapping[str, str]) -> "Source":
        """From a document that has a key of `texts` in place of each file's text."""
        return cls.from_json({**data, "files": {name: texts.get(key) for name, key in data["files"].items()}})

    def scaled(self, address: str, size: int) -> "Source":
        if size < 0:
            raise InputError(f"a group cannot have {size} members")
        return replace(self, sizes={**self.sizes, address: size})
