"""The edit that would make a stack's template match the cloud. Nothing is written."""

import difflib
import json
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

import yaml

from hotplate import engine, hot
from hotplate.engine import Decision, Planner
from hotplate.files.spans import Edit, Spans, child, entries, walk
from hotplate.hot.catalog import EVERY_FUNCTION
from hotplate.model.errors import HotplateError, InputError
from hotplate.model.graph import SEPARATOR, Node, parent_address
from hotplate.model.plan import Action, Change, FieldChange
from hotplate.model.results import DriftEdit
from hotplate.model.scrub import MASK
from hotplate.model.values import has_secret, leaves, map_leaves
from hotplate.services.glance import IMAGE, IMAGES
from hotplate.services.nova import FLAVOR, FLAVORS
from .session import Session
from .stored_inputs import Masking

WRITTEN_BY_NAME = {IMAGE: IMAGES, FLAVOR: FLAVORS}


class _ByHand(Exception):
    """Why no edit can be given."""


async def drift_edit(session: Session) -> DriftEdit:
    await session.require_known()
    if (source := session.source) is None:
        raise InputError("the stack has no template on record", hint="apply one first")
    await session.tracker.observe()
    editor = _Editor(session, source, await engine.survey(session.tracker, session.graph(source)))
    for change in engine.drift(session.tracker, suspended=session.stack.status == "suspended"):
        await editor.accept(change)
    return editor.result()


class _Editor:
    def __init__(self, session: Session, source: "hot.Source", planner: Planner) -> None:
        self._session, self._source, self._planner = session, source, planner
        self._places = Counter(decision.node.locate(()) for decision in planner.decisions)
        self._spans: dict[str, Spans] = {}
        self._edits: dict[str, list[Edit]] = defaultdict(list)
        self._parameters: dict[str, Any] = {}
        self._notices: list[str] = []

    async def accept(self, change: Change) -> None:
        item = self._planner.items.get(change.address)
        if not isinstance(item, Decision):
            self._notices.append(f"{change.address}: it has drifted, but is no longer in the template")
            return
        node, where = item.node, f"{item.node.locate(())}: {change.address}"
        if change.action is Action.CREATE:
            self._notices.append(f"{where}: it was deleted; remove it, and whatever refers to it")
        elif change.reason:
            self._notices.append(f"{where}: {change.reason}")
        added = {}
        for field in change.fields if change.action is not Action.CREATE else ():
            value = field.before
            try:
                if field.name not in node.type.fields:
                    raise _ByHand("no property says that")
                if _is_secret([value, field.after]):
                    if self._accept_keys(item, field, where):
                        continue
                    value = MASK
                    raise _ByHand("it holds a secret")
                value = await self._as_written(node, field.name, value)
                if not self._replace(node, field.name, value):
                    added[field.name] = value
            except _ByHand as why:
                self._notices.append(f"{where}: its {field.name} is now {_flow(value)}; {why}")
        if added:
            self._add(node, added)

    def _accept_keys(self, decision: Decision, field: FieldChange, where: str) -> bool:
        """For a map with a secret in it. False if it cannot be edited a key at a time."""
        now, was, diff = field.before, field.after, decision.diffs.get(field.name)
        if not (diff and all(isinstance(each, dict) for each in (now, was, diff.before, diff.after))):
            return False
        try:
            file, spans, _, written = self._written(decision.node, field.name)
        except _ByHand:
            return False
        if not entries(written) or _function(written):
            return False
        for name in sorted(diff.before.keys() | diff.after.keys()):
            if diff.before.get(name) == diff.after.get(name):
                continue
            key, old = entries(written).get(name, (None, None))
            told = f"{where}: the key {name} of its {field.name}"
            if name not in diff.before:
                self._notices.append(f"{told} is gone; remove it")
            elif name not in now or _is_secret([now[name], was.get(name)]):
                self._notices.append(f"{told} has changed; it holds a secret")
            elif old and (any(map(_function, walk(old))) or spans.text.startswith("&", spans.start(old))):
                self._notices.append(
                    f"{told} is now {_flow(now[name])}; it comes from a function or an anchor"
                )
            elif key and old:
                self._edits[file].append(
                    (spans.end(key), spans.end(old), f": {_flow(now[name], spans.text)}")
                )
            elif written:
                self._insert(file, written, {name: now[name]})
        return True

    async def _as_written(self, node: Node, name: str, value: Any) -> Any:
        """With `get_resource` for the template's own objects, and a name for an image or a flavor."""
        field, cloud = node.type.fields[name], await self._session.targets.connect(node.target)
        if field.refers in WRITTEN_BY_NAME and field.refers and isinstance(value, str):
            with suppress(HotplateError):
                found = await WRITTEN_BY_NAME[field.refers].get(cloud, value) or {}
                is_own = any(tracked.live.id == value for tracked in self._planner.tracker.all_objects())
                if (
                    found.get("name")
                    and not is_own
                    and await field.refers.resolve(cloud, found["name"]) == value
                ):
                    return found["name"]
        siblings = {
            tracked.live.id: {"get_resource": tracked.record.address.rpartition(SEPARATOR)[2]}
            for tracked in self._planner.tracker.all_objects()
            if tracked.resource.kind
            and parent_address(tracked.record.address) == parent_address(node.address)
        }
        return map_leaves(value, lambda leaf: siblings.get(leaf, leaf)) if field.is_referring else value

    def _definition(self, node: Node) -> tuple[str, Spans, yaml.Node]:
        place = node.locate(())
        if place.file in self._source.files and place.file and self._places[place] == 1:
            if place.file not in self._spans:
                self._spans[place.file] = Spans(self._source.files[place.file])
            spans = self._spans[place.file]
            name = node.address.rpartition(SEPARATOR)[2]
            key, definition = entries(child(spans.root, "resources")).get(name, (None, None))
            if key and definition and key.start_mark.line + 1 == place.line:
                return place.file, spans, definition
        raise _ByHand("its definition is a group's, or is used more than once")

    def _written(self, node: Node, name: str) -> tuple[str, Spans, yaml.Node | None, yaml.Node | None]:
        """With a property's key and value, if it is written."""
        file, spans, definition = self._definition(node)
        properties = child(definition, "properties")
        spellings = (name, *node.type.fields[name].aliases)
        key, written = next(filter(None, map(entries(properties).get, spellings)), (None, None))
        for part in filter(None, (definition, properties, written)):
            is_merged = properties is None and "<<" in entries(definition)
            if is_merged or spans.text.startswith("&", spans.start(part)):
                raise _ByHand("it is shared through a YAML anchor")
        if _function(properties):
            raise _ByHand("its properties come from a function")
        return file, spans, key, written

    def _replace(self, node: Node, name: str, value: Any) -> bool:
        """False if the property is not written."""
        file, spans, key, written = self._written(node, name)
        if not (key and written):
            return False
        parameter = child(written, "get_param")
        if isinstance(parameter, yaml.ScalarNode) and file == self._source.template:
            uses = [
                each
                for each in walk(spans.root)
                if getattr(child(each, "get_param"), "value", None) == parameter.value
            ]
            if len(uses) > 1 or _has_reference(value):
                raise _ByHand(
                    f"it comes from the parameter '{parameter.value}', which cannot simply be given that"
                )
            self._parameters[parameter.value] = value
        elif functions := {_function(each) for each in walk(written)} - {None, "get_resource"}:
            raise _ByHand(f"it is built with {', '.join(sorted(map(str, functions)))}")
        else:
            self._edits[file].append((spans.end(key), spans.end(written), f": {_flow(value, spans.text)}"))
        return True

    def _add(self, node: Node, values: dict[str, Any]) -> None:
        file, spans, definition = self._definition(node)
        key, properties = entries(definition).get("properties", (None, None))
        if key and properties and not entries(properties):
            end = max(spans.end(properties), spans.text.index(":", spans.end(key)) + 1)
            self._edits[file].append((spans.end(key), end, f": {_flow(values, spans.text)}"))
            return
        holder, values = (properties, values) if properties else (definition, {"properties": values})
        self._insert(file, holder, values)

    def _insert(self, file: str, holder: yaml.Node, values: dict[str, Any]) -> None:
        spans, first = self._spans[file], holder.value[0][0]
        gap = ", " if getattr(holder, "flow_style", None) else "\n" + " " * first.start_mark.column
        text = "".join(_flow({name: value}, spans.text)[1:-1] + gap for name, value in values.items())
        self._edits[file].append((spans.start(first), spans.start(first), text))

    def result(self) -> DriftEdit:
        scrubber = self._session.tracker.context.scrubber
        masking, patch = Masking(self._source, scrubber), list[str]()
        for file, edits in sorted(self._edits.items()):
            spans = self._spans[file]
            line_end = "\r\n" if file in self._source.crlf else "\n"
            before, after = (
                masking.file(file, text).replace("\n", line_end).splitlines(True)
                for text in (spans.text, spans.edited(edits))
            )
            for line in difflib.unified_diff(before, after, file, file, n=2):
                patch.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
        return DriftEdit("".join(patch), self._parameters, tuple(map(scrubber.text, self._notices)))


def _function(node: yaml.Node | None) -> str | None:
    return next((name for name in entries(node) if name in EVERY_FUNCTION and len(entries(node)) == 1), None)


def _is_secret(value: Any) -> bool:
    return has_secret(value) or any(MASK in str(leaf) for leaf in leaves(value))


def _has_reference(value: Any) -> bool:
    return '"get_resource"' in json.dumps(value)


def _flow(value: Any, like: str = "") -> str:
    """On one line, as JSON if the file is."""
    text = yaml.safe_dump([value], default_flow_style=True, width=sys.maxsize, sort_keys=False).strip()[1:-1]
    return json.dumps(value, ensure_ascii=False) if like.lstrip().startswith("{") or "\n" in text else text
