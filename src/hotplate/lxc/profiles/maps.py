"""A map file: which containers to have, from which profiles."""

from collections.abc import Iterator
from typing import Any

from hotplate.files import place_of
from hotplate.model.errors import InputError, Place, Problem
from .catalog import Catalog, Request
from .files import read_template, with_includes


def read_map(path: str, catalog: Catalog) -> list[Request]:
    requests, problems = [], list[Problem]()
    for data in with_includes(read_template(path), path, set(), templates=True):
        for profile, members in data.items():
            for name, overrides, place in _members(members, place_of(data, (profile,))):
                try:
                    requests.append(_request(catalog, str(profile), name, overrides, place))
                except InputError as error:
                    problems += error.problems
    if problems:
        raise InputError(problems)
    if not requests:
        hint = "under a profile's name, list the containers to make from it"
        raise InputError("the map names no container", place=Place(path, 1), hint=hint)
    return requests


def _members(members: Any, place: Place) -> Iterator[tuple[Any, Any, Place]]:
    if isinstance(members, dict):
        yield from ((name, overrides, place_of(members, (name,))) for name, overrides in members.items())
    elif isinstance(members, list):
        for index, member in enumerate(members):
            where = place_of(members, (index,))
            yield from _members(member, where) if isinstance(member, dict) else [(member, None, where)]
    elif members is not None:
        yield members, None, place


def _request(catalog: Catalog, profile: str, name: Any, overrides: Any, place: Place) -> Request:
    if not isinstance(name, str):
        raise InputError("a container's name must be text", place=place, hint="put it in quotes")
    if not isinstance(overrides, dict | bool | None):
        hint = "indent a container's options further than its name"
        raise InputError(f"the options of '{name}' must be a map", place=place, hint=hint)
    overrides = overrides if isinstance(overrides, dict) else {}
    if overrides.get("name", name) != name:
        raise InputError(
            "name: cannot be honoured, since the entry is named already", place=place_of(overrides, ("name",))
        )
    return catalog.request(name, profile, overrides, place)
