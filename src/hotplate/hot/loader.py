"""Collects a template and every file that it needs. This is the only part of the front end that does I/O."""

import base64
import contextlib
import enum
import json
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin

import yaml

from hotplate.files import Map, clean_script, decode, place_of, read_bytes
from hotplate.files.fetch import fetch, public_name
from hotplate.model.errors import NOWHERE, InputError, Place, Problem
from hotplate.model.values import Json, dig, map_leaves
from . import limits
from .registry import file_entries, is_template_name
from .source import Source, is_url

VERSION_KEY = "heat_template_version"
Document = str | os.PathLike[str] | Mapping[str, Any]


class Role(enum.Enum):
    TEMPLATE = enum.auto()
    ENVIRONMENT = enum.auto()
    CONTENT = enum.auto()  # what `get_file` reads
    MENTION = enum.auto()  # data that may name a template, for a group somewhere below


def load(
    template: Document,
    environments: Sequence[Document] = (),
    parameters: Mapping[str, Any] | None = None,
    parameter_files: Mapping[str, str | Path] | None = None,
) -> Source:
    """Read everything that a stack is made from. Raises InputError with every problem."""
    loader = _Loader()
    loader.start(loader.path_of(template, "(template)"))
    return loader.finish(environments, parameters, parameter_files)


def load_from_heat(template: Json, files: Mapping[str, str], environment: Json | None = None) -> Source:
    """From the replies to a Heat stack's /template, /files and /environment."""
    texts = {
        "template.json": json.dumps(template, indent=1),
        "environment.json": json.dumps(environment or {}, indent=1),
    }
    loader = _Loader(given={**files, **texts})
    loader.start("template.json")
    return loader.finish(["environment.json"], None, None)


def load_given(
    template: str,
    texts: Mapping[str, str],
    environments: Sequence[str],
    parameters: Mapping[str, Any],
    base: Source | None = None,
) -> Source:
    """Each file is a key of `texts`, or else is as `base` has it, or else is a URL."""
    base = base or Source("", {})
    loader = _Loader(
        replace(base, files={}, links={}, environments=(), crlf=()), given={**base.files, **texts}
    )
    loader.inherited = {
        name: {spelling: target for spelling, target in links.items() if spelling not in texts}
        for name, links in base.links.items()
    }
    loader.may_fetch = True
    loader.start(template)
    earlier = [loader.add(name, Role.ENVIRONMENT) for name in base.environments]
    loader.source = replace(loader.source, environments=tuple(filter(None, earlier)))
    return loader.finish(environments, parameters, None)


def amend(
    source: Source,
    environments: Sequence[Document] = (),
    parameters: Mapping[str, Any] | None = None,
    parameter_files: Mapping[str, str | Path] | None = None,
) -> Source:
    """With more inputs, which outrank the old ones. As in Heat, that ends any manual scaling."""
    if not (environments or parameters or parameter_files):
        return source
    if source.home:  # so that new files are named from there too
        source = replace(source, folder=os.path.relpath(source.home))
    return _Loader(base=source).finish(environments, parameters, parameter_files)


def as_content(data: bytes) -> str:
    """What Heat's client makes of a file: its text unchanged, or base64 if it is not UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return base64.encodebytes(data).decode()


class _Loader:
    """A location is an absolute path or a URL. With `given`, it is a key there, and nothing is read."""

    def __init__(self, base: Source | None = None, given: Mapping[str, str] | None = None) -> None:
        self.given = given
        self.may_fetch = given is None
        self.inherited: Mapping[str, Mapping[str, str]] = {}  # links, where `given` has no file so spelt
        self.files = dict(base.files) if base else {}
        self.links = {name: dict(targets) for name, targets in base.links.items()} if base else {}
        self.source = replace(base or Source("", {}), files=self.files, links=self.links, sizes={}, parsed={})
        self.names: dict[tuple[str, bool], str] = {}
        self.pending: deque[tuple[str, str, Role]] = deque()
        self.problems: list[Problem] = []
        self.bytes = 0
        self.in_memory: dict[str, bytes] = {}
        self.values: dict[str, Any] = {}
        self.environments: list[str] = []

    def path_of(self, document: Document, label: str) -> str:
        """A map is taken as a file in the working folder."""
        if not isinstance(document, Mapping):
            return os.fspath(document)
        try:
            text = yaml.safe_dump(
                map_leaves(dict(document), lambda leaf: leaf), sort_keys=False, allow_unicode=True
            )
        except (yaml.YAMLError, RecursionError):
            raise InputError("it holds a value that is not YAML data", place=Place(label)) from None
        self.in_memory[os.path.abspath(label)] = text.encode(errors="surrogatepass")
        return label

    def start(self, template: str) -> None:
        if self.given is None and not is_url(template):
            self.source = replace(self.source, folder=os.path.dirname(_path(template)))
        if self.given is None:
            self.source = replace(self.source, home=os.path.abspath(self.source.folder))
        name = self.add(self._locate(template), Role.TEMPLATE)
        self.source = replace(self.source, template=name or "")

    def finish(
        self,
        environments: Sequence[Document],
        parameters: Mapping[str, Any] | None,
        parameter_files: Mapping[str, str | Path] | None,
    ) -> Source:
        paths = [self.path_of(each, f"(environment {at})") for at, each in enumerate(environments, 1)]
        added = [self.add(self._locate(path), Role.ENVIRONMENT) for path in paths]
        self.values = given = self._parameters(parameters or {}, parameter_files or {})
        self.environments = [name for name in added if name]
        while self.pending:
            self._follow(*self.pending.popleft())
        if self.problems:
            raise InputError(self.problems)

        names = self.environments
        outranked: set[str] = set()
        for name in names:
            document = self.source.document(name)[0]
            if isinstance(document, dict) and isinstance(section := document.get("parameters"), dict):
                outranked.update(key for key, value in section.items() if value is not None)
        kept = {key: value for key, value in self.source.parameters.items() if key not in outranked}
        # An environment that is given again takes the place of its earlier copy.
        texts = {self.files[name] for name in names}
        earlier = [name for name in self.source.environments if self.files[name] not in texts]
        return _pruned(replace(self.source, environments=(*earlier, *names), parameters=kept | given))

    def _parameters(self, values: Mapping[str, Any], files: Mapping[str, str | Path]) -> dict[str, Any]:
        result = {}
        for key, value in values.items():
            try:
                result[key] = json.loads(
                    json.dumps(value, allow_nan=False, ensure_ascii=False).encode().decode()
                )
            except (TypeError, ValueError, RecursionError):
                self.problems.append(
                    Problem(f"the value of the parameter '{key}' is not UTF-8 text or JSON data")
                )
        for key, path in files.items():
            if key in values:
                self.problems.append(Problem(f"the parameter '{key}' is given both a value and a file"))
            try:
                data = fetch(str(path)) if is_url(str(path)) else read_bytes(_path(str(path)))
                result[key] = clean_script(as_content(data))
            except InputError as error:
                self.problems.extend(error.problems)
        return result

    def _value(self, parameter: str, document: Map) -> Any:
        """What a parameter will probably be, for when it names a template."""
        options = [self.values.get(parameter)]
        for section in ("parameters", "parameter_defaults"):
            for name in reversed(self.environments):
                with contextlib.suppress(InputError):
                    options.append(dig(self.source.document(name)[0], [section, parameter]))
        options.append(dig(document, ["parameters", parameter, "default"]))
        return next((option for option in options if option is not None), None)

    def _locate(self, written: str) -> str:
        return written if self.given is not None or is_url(written) else os.path.abspath(_path(written))

    def _resolve(self, written: str, base: str) -> str:
        """The location that a file at `base` means. Raises ValueError."""
        if self.given is not None and (written in self.given or not is_url(base)):
            return written
        if is_url(base):
            if not is_url(location := urljoin(base, written)):
                raise ValueError("a file that was fetched by URL cannot read local files")
            return location
        if is_url(written):
            return written
        if "://" in written and not written.startswith("file://"):
            raise ValueError("only http, https and file URLs can be read")
        path = os.path.abspath(os.path.join(os.path.dirname(base), _path(written)))
        if "%" in written and not os.path.exists(path):  # Heat's client takes every name as a URL
            return os.path.abspath(os.path.join(os.path.dirname(base), unquote(written)))
        return path

    def _name(self, location: str) -> str:
        if is_url(location):
            return public_name(location)
        if self.given is not None:
            return location
        return Path(os.path.relpath(location, self.source.folder or ".")).as_posix()

    def _read(self, location: str, name: str) -> bytes:
        if location in self.in_memory:
            return self.in_memory[location]
        if len(self.files) >= limits.FILES or self.bytes > limits.TOTAL_BYTES:
            self.pending.clear()
            raise InputError(
                f"the files are over the limit of {limits.FILES:,}, or {limits.TOTAL_BYTES >> 20} MiB in all"
            )
        if self.given is None:
            data = fetch(location) if is_url(location) else read_bytes(location, self.source.shown(name))
        elif location in self.given:
            data = self.given[location].encode(errors="replace")
        elif not self.may_fetch:
            raise InputError(f"Heat has no copy of the file '{name}'")
        elif is_url(location):
            data = fetch(location)
        else:
            raise InputError(f"the file '{name}' is not among those that were sent")
        self.bytes += len(data)
        return data

    def add(self, location: str, role: Role, place: Place = NOWHERE) -> str | None:
        key = (location, role is Role.CONTENT)
        if key in self.names:
            return self.names[key]
        name = self._name(location)
        try:
            data = self._read(location, name)
        except InputError as error:
            if role is not Role.MENTION:
                self.problems += [
                    replace(each, place=place) if place.file else each for each in error.problems
                ]
            return None
        if role is Role.CONTENT and not _mentions_version(data):
            text = as_content(data)
        else:
            try:
                text = decode(data, self.source.shown(name))
            except InputError as error:
                if role is not Role.CONTENT:
                    self.problems.extend(error.problems)
                    return None
                text = as_content(data)
        twin = self.names.get((location, not key[1]))
        if twin is not None and self.files[twin] == text:
            name = twin
        else:
            stem, number = name, 1
            while name in self.files:
                number += 1
                name = f"{stem} ({number})"
        self.names[key], self.files[name] = name, text
        if role is Role.TEMPLATE and 0 < data.count(b"\r\n") == data.count(b"\n"):
            self.source = replace(self.source, crlf=(*self.source.crlf, name))
        if role is not Role.CONTENT or VERSION_KEY in text:
            self.pending.append((name, location, role))
        return name

    def _follow(self, name: str, location: str, role: Role) -> None:
        # A file that only may be a template has its faults reported if it is ever used as one.
        doubtful, before = role in (Role.CONTENT, Role.MENTION), len(self.problems)
        try:
            document = self.source.document(name)[0]
        except InputError as error:
            self.problems.extend(() if doubtful else error.problems)
            return
        if role is Role.ENVIRONMENT:
            found = [(written, base, Role.TEMPLATE, place) for written, base, place in file_entries(document)]
        else:
            found = [
                (written, None, kind, place) for written, kind, place in _references(document, self._value)
            ]
        for written, base, kind, place in found:
            spelling = written if base is None else f"{base}\n{written}"
            try:
                start = location if base is None else self._resolve(base, location).rstrip("/") + "/"
                known = self.inherited.get(location, {}).get(spelling)
                target = self.add(known or self._resolve(written, start), kind, place)
            except ValueError as error:
                if kind is not Role.MENTION:
                    shown = public_name(written) if "://" in written else written
                    self.problems.append(Problem(f"cannot read '{shown}': {error}", place))
                continue
            if target is not None:
                self.links.setdefault(name, {})[spelling] = target
        if doubtful:
            del self.problems[before:]


def _path(written: str) -> str:
    return unquote(written.removeprefix("file://")) if written.startswith("file://") else written


def _mentions_version(data: bytes) -> bool:
    return any(VERSION_KEY.encode(encoding) in data for encoding in ("utf-8", "utf-16-le", "utf-16-be"))


def _references(document: Any, value_of: Callable[[str, Map], Any]) -> Iterator[tuple[str, Role, Place]]:
    if not isinstance(document, Map) or VERSION_KEY not in document:
        return
    resources = document.get("resources")
    definitions = {id(each) for each in resources.values()} if isinstance(resources, dict) else set()
    pending: deque[tuple[Any, Any]] = deque([(None, document)])
    while pending:
        key, value = pending.popleft()
        if isinstance(value, Map):
            if len(value) == 1 and isinstance(written := value.get("get_file"), str):
                yield written, Role.CONTENT, place_of(value, ["get_file"])
            written = value.get("type")
            if key in ("resource_def", "resource") and isinstance(
                chooser := dig(written, ["get_param"]), str
            ):
                if isinstance(chosen := value_of(chooser, document), str) and is_template_name(chosen):
                    yield chosen, Role.MENTION, place_of(value, ["type"])
            elif isinstance(written, str) and is_template_name(written):
                if id(value) in definitions or key in ("resource_def", "resource"):
                    yield written, Role.TEMPLATE, place_of(value, ["type"])
                elif written.endswith((".yaml", ".template")):
                    yield written, Role.MENTION, place_of(value, ["type"])
            pending.extend(entry for entry in value.items() if isinstance(entry[1], dict | list))
        else:
            for at, item in enumerate(value):
                if isinstance(item, dict | list):
                    pending.append((None, item))
                elif key == "resources" and isinstance(item, str) and is_template_name(item):
                    yield item, Role.MENTION, place_of(value, [at])


def _pruned(source: Source) -> Source:
    """Without the files that nothing leads to any more."""
    used: set[str] = set()
    pending = [source.template, *source.environments]
    while pending:
        if (name := pending.pop()) not in used:
            used.add(name)
            pending.extend(source.links.get(name, {}).values())
    return replace(
        source,
        files={name: text for name, text in source.files.items() if name in used},
        links={name: targets for name, targets in source.links.items() if name in used},
        lapsed=tuple(name for name in source.lapsed if name in used),
        crlf=tuple(name for name in source.crlf if name in used),
    )
