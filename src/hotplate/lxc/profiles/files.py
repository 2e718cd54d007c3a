"""Salt's configuration files: one file, its `.d` folder, and whatever they `include`."""

import glob
import os
import re
from collections.abc import Iterator

from hotplate.files import SALT, Map, as_map, parse_yaml, place_of, read_text
from hotplate.model.errors import InputError


def read_template(path: str) -> Map:
    """Through Jinja, as salt-cloud reads a map."""
    text = read_text(path)
    if not re.search(r"\A#!|{[{%#]", text):
        return as_map(parse_yaml(text, path, SALT), path)
    from hotplate.sls.reader import Facts, read
    from hotplate.sls.tree import SlsFile, Tree

    folder, name = os.path.split(path)
    return read(SlsFile(name, name, path), Tree([folder or "."]), Facts())


def read_config(path: str) -> Map:
    """Salt takes these as plain YAML, so braces within a value, such as a password, must stay as they are."""
    text = read_text(path)
    if re.search(r"\A#!\s*jinja|^\s*{[%#]|^[^\n\"'#]*(: +|- +|^){{", text, re.MULTILINE):
        return read_template(path)
    return as_map(parse_yaml(text, path, SALT), path)


def with_includes(data: Map, path: str, seen: set[str], *, templates: bool = False) -> Iterator[Map]:
    seen.add(os.path.realpath(path))
    place, patterns = place_of(data, ("include",)), data.pop("include", None) or []
    yield data
    for pattern in patterns if isinstance(patterns, list) else [patterns]:
        if not isinstance(pattern, str) or "\0" in pattern:
            raise InputError("`include` takes a path or a list of paths", place=place)
        files = _matches(os.path.dirname(path), os.path.expanduser(pattern))
        if not files and not glob.has_magic(pattern):
            raise InputError(f"there is no file '{pattern}' to include", place=place)
        for file in files:
            if os.path.realpath(file) not in seen:
                included = read_template(file) if templates else read_config(file)
                yield from with_includes(included, file, seen, templates=templates)


def _matches(folder: str, pattern: str) -> list[str]:
    return sorted(filter(os.path.isfile, glob.glob(os.path.join(glob.escape(folder), pattern))))


def read_family(path: str, extra_folder: str) -> list[Map]:
    """Later ones win. None of them need exist."""
    maps: list[Map] = []
    seen: set[str] = set()
    for file in [path] * os.path.exists(path) + _matches(extra_folder, "*.conf"):
        if os.path.realpath(file) not in seen:
            maps += with_includes(read_config(file), file, seen)
    return maps
