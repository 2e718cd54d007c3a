"""The last line of defence for text that is shown: no secret, and no terminal escape."""

import json
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote
from weakref import WeakSet

from .errors import Problem
from .values import Secret, leaves, map_leaves

MASK = "******"
# Shorter texts occur by chance, and masking them would give them away. Values still mask them by path.
SHORTEST = 4
_URL_PASSWORD = re.compile(r"(://(?!USER:PASSWORD@HOST)[^/\s:@]*:)[^/\s]+(@)")  # but for our hints' example
_URL_SIGNATURE = re.compile(r"(?<=temp_url_sig=)[\w:%-]+")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_C_ESCAPES = dict(zip("\a\b\t\n\v\f\r\x1b'\\", "abtnvfrE'\\", strict=True))

_REQUEST = re.compile(r"\b((?:GET|HEAD|PUT|POST|PATCH|DELETE) (?:/[^\s/]+)*/)([^\s/:]+)")
_SCRUBBERS: "WeakSet[Scrubber]" = WeakSet()
_REGISTERING = threading.Lock()


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file or a cloud cannot steer a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def has_password(text: str) -> bool:
    """Whether a URL in it has one."""
    return "://" in text and _URL_PASSWORD.search(text) is not None


def masked(text: str) -> str:
    """For logging, which belongs to the process: without the secrets of any run in it."""
    with _REGISTERING:
        scrubbers = list(_SCRUBBERS)
    for scrubber in scrubbers:
        text = scrubber.text(text)
    return text


def _spellings(text: str) -> set[str]:
    """As it may come back: escaped, in another case, or made into a host name."""
    host_name = re.sub(r"[^a-z0-9-]", "", re.sub(r"[ _.]", "-", text.lower()))[:63].strip("-")
    forms = {text, text.lower(), text.upper(), *([host_name] if len(host_name) >= SHORTEST else ())}
    quoted = {text, *_in_a_shell(text)}
    as_json = {json.dumps(form, ensure_ascii=only)[1:-1] for form in quoted for only in (True, False)}
    as_json |= {form.replace("/", "\\/") for form in as_json}
    return {*forms, *quoted, *as_json, repr(text)[1:-1], quote(text, safe="", errors="replace")}


def _in_a_shell(text: str) -> Iterator[str]:
    """As `set`, `set -x`, `export -p` and `printf %q` print it, without the quotes around it."""
    # At either end, shells differ in how they join a quote to those around it.
    for part in {text, inner} if len(inner := text.strip("'")) >= SHORTEST else {text}:
        yield part.replace("'", "'\\''")  # bash
        yield part.replace("'", "'\"'\"'")  # Python's shlex
        yield re.sub("'+", "'\"\\g<0>\"'", part)  # dash and BusyBox
    yield re.sub(r'[$`"\\]', r"\\\g<0>", text)
    yield re.sub(r"""[ !"$&'()*,;<>?[\\\]^`{|}]|^[#~]|(?<=[:=])~""", r"\\\g<0>", text)
    for escaped in (r"[\x00-\x1f\x7f'\\]", r"[^ -~]|['\\]"):  # bash's $'...', with and without UTF-8
        yield re.sub(escaped, _c_escape, text)


def _c_escape(match: re.Match[str]) -> str:
    octal = "".join(f"\\{byte:03o}" for byte in match[0].encode(errors="replace"))
    return f"\\{_C_ESCAPES[match[0]]}" if match[0] in _C_ESCAPES else octal


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from map(str, value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _keys(item)


class Scrubber:
    """Remembers the secrets that a run has met, and removes them from text."""

    def __init__(self) -> None:
        self.has_secrets = False
        self._texts: set[str] = set()
        # A secret map's keys are often common words, so they are masked only where they end a URL's path.
        self._last_segments: set[str] = set()
        self._longest_first: list[str] | None = []
        self._lock = threading.Lock()
        with _REGISTERING:
            _SCRUBBERS.add(self)

    def learn(self, value: Any) -> None:
        """Remember every Secret inside `value`."""
        map_leaves(value, self._learn_leaf)

    def _learn_leaf(self, leaf: Any) -> None:
        if not isinstance(leaf, Secret):
            return
        self._last_segments.update(quote(key, safe="", errors="replace") for key in _keys(leaf.value))
        for item in leaves(leaf.value):
            if isinstance(item, bool) or not isinstance(item, str | int | float):
                continue
            text = str(item).strip()
            self.has_secrets |= bool(text)
            if len(text) < SHORTEST:
                self._last_segments.add(quote(text, safe="", errors="replace"))
            elif text not in self._texts:
                with self._lock:
                    self._texts.update(_spellings(text))
                    self._longest_first = None

    def text(self, text: str) -> str:
        with self._lock:
            if self._longest_first is None:
                self._longest_first = sorted(self._texts, key=len, reverse=True)
            secrets = self._longest_first
        for secret in secrets:
            text = text.replace(secret, MASK)
        if self._last_segments and " /" in text:
            text = _REQUEST.sub(self._mask_last_segment, text)
        if "temp_url_sig=" in text:
            text = _URL_SIGNATURE.sub(MASK, text)
        return _URL_PASSWORD.sub(rf"\1{MASK}\2", text) if "://" in text else text

    def _mask_last_segment(self, request: re.Match[str]) -> str:
        return request[1] + MASK if request[2] in self._last_segments else request[0]

    def value(self, value: Any) -> Any:
        """A copy that is safe to hand out: secrets are emptied, and their echoes in other text masked."""
        if isinstance(value, dict):
            return {self.text(str(key)): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, Secret):
            return Secret(None)
        return self.text(value) if isinstance(value, str) else value

    def taint(self, value: Any) -> Any:
        """Wrap whatever echoes a secret, as the cloud's description of an object may."""
        return map_leaves(
            value, lambda leaf: Secret(leaf) if isinstance(leaf, str) and self.text(leaf) != leaf else leaf
        )

    def problem(self, problem: Problem) -> Problem:
        place = problem.place
        return replace(
            problem,
            message=self.text(problem.message),
            hint=problem.hint and self.text(problem.hint),
            place=replace(place, file=place.file and _URL_PASSWORD.sub(rf"\1{MASK}\2", place.file)),
        )
