"""YAML and JSON to data that keeps its line numbers, built from the parser's events without recursion.

PyYAML's composer would lose the line of an alias, and build a whole file before its size could be refused.
"""

import json
import math
import re
from dataclasses import field
from typing import Any, NoReturn

from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, Place, Problem
from . import scalars
from .located import Map, Seq
from .scalars import HOT, Dialect
from .text import tidy
from .yaml_errors import MAX_DEPTH, ODD_SPACE, TOO_DEEP, explain, odd_space

MAX_VALUES = 400_000  # keys included, and an alias counting as all that it stands for
MAX_CHARACTERS = 32 * 2**20

NO_KEY, MERGE = object(), object()
JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}\n]|[^][{}\s,:"]+')


def parse_yaml(text: str, name: str, dialect: Dialect, warnings: list[Problem] | None = None) -> Any:
    """The one document in `text`, made of Map, Seq and scalars. An empty file gives None."""
    text = tidy(text)
    builder = _Builder(name, dialect)
    if dialect.json_first and _is_json(text):
        _read_json(text, builder)
    else:
        _read_yaml(text, builder)
    if builder.duplicates and not dialect.duplicate_keys:
        raise InputError(builder.duplicates)
    if warnings is not None:
        warnings.extend(builder.duplicates)
    return builder.document


@dataclass(slots=True)
class _Open:
    """A map or a list that is being filled."""

    container: Map | Seq
    anchor: str | None
    values_before: int
    characters_before: int
    height: int = 1
    key: Any = NO_KEY
    key_line: int = 0
    merged: list[Map] = field(default_factory=list)


class _Builder:
    def __init__(self, name: str, dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect
        self.document: Any = None
        self.duplicates: list[Problem] = []
        self.stack: list[_Open] = []
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}  # value, values, characters, height
        self.values = self.characters = 0

    def fail(self, message: str, line: int, hint: str | None = None) -> NoReturn:
        raise InputError(message, place=Place(self.name, line), hint=hint)

    def expects_key(self) -> bool:
        return bool(self.stack) and self.stack[-1].key is NO_KEY and isinstance(self.stack[-1].container, Map)

    def scalar(self, value: Any, line: int, anchor: str | None = None) -> None:
        characters = len(value) if isinstance(value, str) else 0
        if anchor:
            self.anchors[anchor] = (value, 1, characters, 0)
        self.values += 1
        self.characters += characters
        self._put(value, line)

    def alias(self, anchor: str, line: int) -> None:
        if anchor not in self.anchors:
            if any(entry.anchor == anchor for entry in self.stack):
                self.fail("this alias is inside the value that it stands for", line)
            self.fail("this alias has no anchor before it", line, "text that starts with '*' needs quotes")
        value, values, characters, height = self.anchors[anchor]
        self.values += values
        self.characters += characters
        self._deepen(height, line)
        self._put(value, line)

    def open(self, kind: type[Map] | type[Seq], line: int, anchor: str | None = None) -> None:
        self._deepen(1, line)
        self.stack.append(_Open(kind(self.name, line), anchor, self.values, self.characters))
        self.values += 1

    def close(self) -> None:
        done = self.stack.pop()
        container, line = done.container, done.container.line or 1
        if done.merged and isinstance(container, Map):
            own, own_lines = dict(container), dict(container.lines)
            container.clear()
            for other in done.merged:
                container.update(other)
                container.lines.update(other.lines)
            container.update(own)
            container.lines.update(own_lines)
        if done.anchor:
            size = self.values - done.values_before, self.characters - done.characters_before
            self.anchors[done.anchor] = (container, *size, done.height)
        self._deepen(done.height, line)
        self._put(container, line)

    def _deepen(self, height: int, line: int) -> None:
        if len(self.stack) + height > MAX_DEPTH:
            self.fail(TOO_DEEP, line)
        if self.stack and self.stack[-1].height <= height:
            self.stack[-1].height = height + 1

    def _put(self, value: Any, line: int) -> None:
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB"
            subject = "with its aliases written out, the file" if self.anchors else "the file"
            self.fail(f"{subject} is over the limit of {limit}", line)
        if not self.stack:
            self.document = value
            return
        top = self.stack[-1]
        container = top.container
        if isinstance(container, Seq):
            container.lines[len(container)] = line
            container.append(value)
        elif top.key is NO_KEY:
            top.key, top.key_line = value if isinstance(value, str) else self._odd_key(value, line), line
        elif top.key is MERGE:
            maps = value if isinstance(value, list) else [value]
            if not all(isinstance(other, Map) for other in maps):
                self.fail("'<<' takes a map or a list of maps", top.key_line)
            top.merged.extend(reversed(maps))
            top.key = NO_KEY
        else:
            if top.key in container:
                self._duplicate(top.key, container.lines[top.key], top.key_line)
            container[top.key] = value
            container.lines[top.key] = top.key_line
            top.key = NO_KEY

    def _odd_key(self, key: Any, line: int) -> Any:
        if isinstance(key, Map | Seq):
            self.fail("a map or a list cannot be a key", line, "text that starts with '{{' needs quotes")
        return json.dumps(key) if self.dialect.text_keys and key is not MERGE else key

    def _duplicate(self, key: Any, first: int, line: int) -> None:
        outcome = "; the last one counts" if self.dialect.duplicate_keys else ""
        message = f"duplicate key '{key}', which is also on line {first}{outcome}"
        if len(self.duplicates) < 100:
            self.duplicates.append(Problem(message, Place(self.name, line), hint="remove or rename one"))


def _read_yaml(text: str, builder: _Builder) -> None:
    import yaml

    try:
        parser: Any = yaml.CSafeLoader(text)
        while (event := parser.get_event()) is not None:
            kind, line = type(event), event.start_mark.line + 1
            if builder.document is not None and isinstance(event, yaml.NodeEvent):
                if getattr(event, "value", None) != "":  # a stray "---" at the end is harmless
                    builder.fail("the file holds a second YAML document", line, "remove the '---' above it")
            elif kind is yaml.ScalarEvent:
                if not (event.style or event.value.isascii()):
                    _refuse_as_syntax(event, text, builder.name)
                builder.scalar(_scalar(event, line, builder), line, event.anchor)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if event.tag and event.tag.removeprefix(scalars.STANDARD_TAG) not in ("map", "seq", "!"):
                    builder.fail(scalars.unknown_tag(event.tag), line)
                builder.open(Map if kind is yaml.MappingStartEvent else Seq, line, event.anchor)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                builder.close()
            elif kind is yaml.AliasEvent:
                builder.alias(event.anchor, line)
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(explain(error, text, builder.name)) from None


def refuse_odd_spaces(text: str, name: str) -> None:
    """For a YAML file that another library reads."""
    try:
        if not text.isascii():
            parse_yaml(text, name, HOT)
    except InputError as error:
        if "ordinary space" in str(error):
            raise


def _refuse_as_syntax(event: Any, text: str, name: str) -> None:
    """YAML takes a no-break space for a letter, so one that was meant as a space quietly changes the data."""
    first, last = event.start_mark, event.end_mark
    if first.line == last.line and not ODD_SPACE.search(event.value):
        return
    lines = (
        text.split("\n", last.line + 1)[first.line : last.line + 1]
        if first.line != last.line
        else [event.value]
    )
    for number, line in enumerate(lines, first.line + 1):
        if problem := odd_space(line, Place(name, number)):
            raise InputError(problem)


def _scalar(event: Any, line: int, builder: _Builder) -> Any:
    if event.tag:
        try:
            return scalars.tagged(event.tag, event.value, builder.dialect)
        except ValueError as error:
            builder.fail(str(error), line)
    if event.style:
        return event.value
    if event.value == "<<" and not event.anchor and builder.expects_key():
        return MERGE
    return scalars.unquoted(event.value, builder.dialect)


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith("{"):
        return False
    try:
        json.loads(text, object_pairs_hook=lambda pairs: None)
    except (ValueError, RecursionError):
        return False
    return True


def _read_json(text: str, builder: _Builder) -> None:
    """The text is known to be valid, so commas and colons can be passed over."""
    line = 1
    for match in JSON_TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in ("{", "["):
            builder.open(Map if token == "{" else Seq, line)
        elif token in ("}", "]"):
            builder.close()
        else:
            value = json.loads(token)
            if isinstance(value, str) and "\\u" in token and re.search("[\ud800-\udfff]", value):
                builder.fail("a \\u escape here is only half of a character", line)
            builder.scalar(token if isinstance(value, float) and not math.isfinite(value) else value, line)
