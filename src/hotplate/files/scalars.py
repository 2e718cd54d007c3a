"""What the text of a YAML scalar means. This is YAML 1.1, less the readings that nobody intends."""

import base64
import math
import re
from typing import Any

from hotplate.model.classes import dataclass


@dataclass(frozen=True)
class Dialect:
    """How a program tunes YAML. In every dialect, dates and base-60 numbers stay text."""

    octal: bool  # 010 is 8 rather than 10
    duplicate_keys: bool  # the last one wins, with a warning; otherwise it is an error
    text_keys: bool = False  # keys become text, as they do on the way through JSON
    json_first: bool = False  # a file that is valid JSON follows JSON's rules
    python_strings: bool = False  # u'text', as Python 2 printed it, is text


HOT = Dialect(octal=True, duplicate_keys=True, text_keys=True, json_first=True)
SALT = Dialect(octal=False, duplicate_keys=False, python_strings=True)

WORDS: dict[str, Any] = {
    spelling: meaning
    for meaning, words in ((True, "yes true on"), (False, "no false off"), (None, "null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"~": None, "": None}
INTEGER = re.compile(r"[-+]?(0b_*[01][01_]*|0x_*[0-9a-fA-F][0-9a-fA-F_]*|0[0-7_]*|[1-9][0-9_]*)")
FLOAT = re.compile(r"([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?")
PYTHON_STRING = re.compile(r"u(['\"])(.*)\1")
LONGEST_NUMBER = 300
STANDARD_TAG = "tag:yaml.org,2002:"


def unquoted(text: str, dialect: Dialect) -> Any:
    if text in WORDS:
        return WORDS[text]
    if text[0] in "0123456789+-." and len(text) <= LONGEST_NUMBER:
        if INTEGER.fullmatch(text):
            return _integer(text, dialect)
        if FLOAT.fullmatch(text) and math.isfinite(number := float(text.replace("_", ""))):
            return number
    elif dialect.python_strings and (match := PYTHON_STRING.fullmatch(text)):
        return match[2]
    return text


def _integer(text: str, dialect: Dialect) -> int:
    text = text.replace("_", "")
    digits = text.lstrip("+-")
    if digits.startswith(("0b", "0x")):
        return int(text, 0)
    return int(text, 8 if dialect.octal and digits.startswith("0") else 10)


def tagged(tag: str, text: str, dialect: Dialect) -> Any:
    """A scalar with an explicit tag, such as !!str. Raises ValueError."""
    kind = tag.removeprefix(STANDARD_TAG)
    if kind in ("str", "timestamp", "python/unicode", "!"):
        return text
    if kind == "null":
        return None
    if kind == "binary":
        try:
            return base64.b64decode(text).decode()
        except ValueError:
            raise ValueError("a !!binary value must be the base64 of UTF-8 text") from None
    wanted = {"int": (int,), "float": (int, float), "bool": (bool,)}.get(kind)
    if wanted is None:
        raise ValueError(unknown_tag(tag))
    value = unquoted(text, dialect)
    if type(value) not in wanted:
        raise ValueError(f"the value does not fit its tag !!{kind}")
    return float(value) if kind == "float" else value


def unknown_tag(tag: str) -> str:
    # A password that starts with "!" reads as a tag, so only the standard ones are quoted.
    shown = f"the tag !!{tag.removeprefix(STANDARD_TAG)}" if tag.startswith(STANDARD_TAG) else "a tag"
    return f"{shown} is not supported here; text that starts with '!' needs quotes"
