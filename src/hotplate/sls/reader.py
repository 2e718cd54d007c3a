"""From a file to data: Jinja, then YAML, with every place leading back to the line as it was written."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hotplate.files import SALT, Map, Seq, as_map, merge, parse_yaml, place_of, plain, read_text
from hotplate.files.confined import OutOfTime, confined
from hotplate.model.errors import InputError, Place, Problem
from hotplate.model.scrub import Scrubber
from hotplate.model.values import Json, Secret
from . import gpg, top
from .data import entries, local_grains, traverse, unexpanded
from .helpers import SECOND_WAY, TOO_SLOW, Rendered
from .tree import SlsFile, Tree

MOST_INCLUDES = 50  # files inside one another
_RENDERERS = re.compile(r"(?P<jinja>jinja\|)?(yaml|json)(?P<gpg>\|gpg)?")


@dataclass
class Facts:
    """What templates may know."""

    pillar: Json = field(default_factory=dict)
    grains: Json = field(default_factory=local_grains)
    pillar_files: list[Map] = field(default_factory=list)  # as written, to tell where a value came from
    gpg_keydir: str | None = None
    decrypted: set[str] = field(default_factory=set)
    scrubber: Scrubber = field(default_factory=Scrubber)  # knows all that was decrypted

    def place(self, path: Sequence[Any]) -> Place | None:
        """Where the last of the pillar's files that has the most of `path` wrote it."""
        for length in range(len(path), 0, -1):
            for document in reversed(self.pillar_files):
                if traverse(document, list(path[:length]), document) is not document:
                    return place_of(document, path[:length])
        return None


def read(file: SlsFile, tree: Tree, facts: Facts) -> Map:
    text = read_text(file.path)
    renderers = _renderers(text, file.path)
    if renderers["jinja"] and re.search("{[{%#]", text):
        data = _through_jinja(text, file, tree, facts)
    else:
        data = parse_yaml(text, file.path, SALT)
    data = as_map(data, file.path)
    if problems := list(unexpanded(data)):
        raise InputError(sorted(problems, key=lambda problem: problem.place.line or 0))
    for secret in gpg.decrypt_values(data, facts.gpg_keydir) if renderers["gpg"] else ():
        facts.decrypted.add(secret)
        facts.scrubber.learn(Secret([secret, *secret.splitlines()]))
    return data


def _renderers(text: str, path: str) -> re.Match[str]:
    line = re.match(r"#!(?!/)(.*)", text)
    names = "".join(line[1].split()) if line else "jinja|yaml"
    if found := _RENDERERS.fullmatch(names.replace("yaml_jinja", "jinja|yaml")):
        return found
    raise InputError(f"the renderer '{names}' needs Salt", place=Place(path, 1), hint=SECOND_WAY)


def _through_jinja(text: str, file: SlsFile, tree: Tree, facts: Facts) -> Any:
    try:
        rendered: Rendered | Problem = confined(
            "hotplate.sls.jinja:render", text, file, tree, facts.pillar, facts.grains
        )
    except OutOfTime:
        raise InputError(TOO_SLOW, place=Place(file.path)) from None
    if isinstance(rendered, Problem):
        # A formula that raises about a key of the pillar means the line of that key.
        about = re.match(r"the pillar key '(.+?)' ", rendered.message)
        place = facts.place(about[1].split(":")) if about else None
        raise InputError(replace(rendered, place=place or rendered.place))
    text, origins = rendered

    def origin(line: int | None) -> tuple[str, int]:
        return origins[min(line or 1, len(origins)) - 1]

    def moved(problem: Problem) -> Problem:
        message = re.sub(r"(?<=on line )\d{1,9}", lambda line: str(origin(int(line[0]))[1]), problem.message)
        return replace(problem, message=message, place=Place(*origin(problem.place.line)))

    try:
        data = parse_yaml(text, file.path, SALT)
    except InputError as error:
        raise InputError(map(moved, error.problems)) from None
    containers = {id(value): value for value in (data, *(value for _, _, value in entries(data)))}
    for container in containers.values():
        if isinstance(container, Map | Seq):
            container.file, container.line = origin(container.line)
            container.lines = {key: origin(line)[1] for key, line in container.lines.items()}
    return data


def included(entry: Any, file: SlsFile, tree: Tree, place: Place, depth: int) -> SlsFile:
    """The file that an entry of `include` names."""
    if isinstance(entry, dict) and list(entry) == ["base"]:
        entry = entry["base"]
    if not isinstance(entry, str):
        raise InputError("`include` takes a list of SLS names", place=place)
    if depth >= MOST_INCLUDES:
        raise InputError(f"includes are nested deeper than the limit of {MOST_INCLUDES}", place=place)
    if dots := len(entry) - len(entry.lstrip(".")):
        if dots - 1 > len(file.package):
            raise InputError(f"'{entry}' leads out of the file root", place=place)
        entry = ".".join([*file.package[: len(file.package) - dots + 1], entry[dots:]])
    try:
        return tree.sls(entry)
    except InputError as error:
        raise InputError(problem.at(place) for problem in error.problems) from None


def includes(data: Map) -> list[tuple[Any, Place]]:
    """Takes `include` out of a file's data."""
    place, listed = place_of(data, ("include",)), data.pop("include", None)
    if listed is not None and not isinstance(listed, list):
        raise InputError("`include` takes a list of SLS names", place=place)
    return [(entry, place_of(listed, (at,))) for at, entry in enumerate(listed or ())]


def load_grains(facts: Facts, path: str | None, minion_id: str | None) -> None:
    if path:
        grains = parse_yaml(read_text(path), path, SALT) or {}
        if not isinstance(grains, dict):
            raise InputError("the grains must be a map", place=Place(path, 1))
        facts.grains = merge(facts.grains, plain(grains))
    if minion_id:
        facts.grains["id"] = minion_id


def load_pillar(facts: Facts, roots: Sequence[str], paths: Sequence[str]) -> None:
    """What the roots' `top.sls` chooses, and then the files, which look for others in their own folders. Later ones win."""
    problems: list[Problem] = []

    def add(file: SlsFile, tree: Tree, seen: set[str], depth: int = 0) -> None:
        if (real := os.path.realpath(file.path)) in seen:
            return
        seen.add(real)
        try:
            data = read(file, tree, facts)
            for entry, place in includes(data):
                add(included(entry, file, tree, place, depth), tree, seen, depth + 1)
        except InputError as error:
            problems.extend(error.problems)
            return
        facts.pillar_files.append(data)
        facts.pillar = merge(facts.pillar, plain(data))

    if roots:
        tree, seen = Tree(roots, of_pillar=True), set[str]()
        top_file = tree.sls("top")
        for entry in top.chosen(read(top_file, tree, facts), facts.grains):
            try:
                add(included(entry.sls, top_file, tree, entry.place, 0), tree, seen)
            except InputError as error:
                problems += [] if entry.may_be_missing else error.problems
    for path in paths:
        folder, name = os.path.split(path)
        if os.path.isdir(path):
            raise InputError(f"'{path}' is a folder", hint="if it has a top.sls, give it as --pillar-root")
        tree = Tree([folder if os.path.isdir(folder) else "."], of_pillar=True)
        add(SlsFile(name.removesuffix(".sls"), name, path), tree, set())
    if problems:
        raise InputError(problems)
