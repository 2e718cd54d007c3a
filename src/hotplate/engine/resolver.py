"""What `get_resource` and `get_attr` give, while planning and while applying."""

import json
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import suppress
from typing import Any

from hotplate.model.abilities import Describable, Predictable, Reporting
from hotplate.model.declaration import Attribute
from hotplate.model.errors import InputError, closest
from hotplate.model.expressions import Attr, Ref, evaluate
from hotplate.model.values import (
    UNKNOWN,
    Described,
    Json,
    NotKnownYet,
    Unknown,
    conceal,
    conceal_paths,
    dig,
    has_secret,
    has_unknown,
    reveal,
)
from .decision import Decision, Expanded, Wanted
from .tracker import PENDING, Tracked, Tracker

Key = tuple[Hashable, ...]


class Resolver:
    """Reads the decisions made so far. With `frozen`, an attribute keeps the value that was first consumed."""

    def __init__(self, tracker: Tracker, *, frozen: bool = True, offline: bool = False) -> None:
        self.tracker = tracker
        self.offline = offline
        self.items: dict[str, Decision | Expanded] = {}
        self.questions: dict[Key, Callable[[], Awaitable[Any]]] = {}
        self.consumed: dict[Tracked, Json] = {}
        self.unknowns = 0  # how many times it has had to say "not known yet"
        self._frozen = frozen
        self._scope_values: dict[Key, Any] = {}

    def ask(self, key: Key, question: Callable[[], Awaitable[Any]]) -> Any:
        """The answer, or UNKNOWN for now."""
        try:
            answer = PENDING if self.offline else self.tracker.answer(key)
        except NotKnownYet:
            return self._unknown()
        if answer is not PENDING:
            return answer
        if not self.offline:
            self.questions[key] = question
        return self._unknown()

    async def settled(self, work: Callable[[], Any]) -> Any:
        """The result of `work`, run as often as it takes to have all its questions answered."""
        while True:
            self.questions = {}
            result = work()
            if not self.questions:
                return result
            await self.tracker.ask(self.questions)

    def _unknown(self, origin: str | None = None) -> Unknown:
        self.unknowns += 1
        return Unknown(origin) if origin else UNKNOWN

    def reference(self, ref: Ref) -> Any:
        item = self.items.get(ref.address)
        if isinstance(item, Expanded):
            if item.expansion is None:
                return self._unknown()
            expression = item.expansion.reference
            return item.id if expression is None else self._of_scope((ref.address,), lambda: expression)
        if item is None or item.wanted is None:
            return self._unknown()
        if name := item.node.type.reference_attribute:
            return self._described(item.wanted, self.attribute(Attr(ref.address, name, (), ref.place)), ref)
        if item.keep:
            return item.keep.live.id
        try:
            predicted = Predictable.of(item.wanted.resource).predicted_id()
        except NotKnownYet:
            predicted = UNKNOWN
        if isinstance(predicted, str):
            return predicted
        certain = not item.conditional and predicted != UNKNOWN
        return self._unknown(ref.address if certain else None)

    def _described(self, wanted: Wanted, text: Any, ref: Ref) -> Any:
        kind = type(wanted.resource)
        if not (issubclass(kind, Describable) and isinstance(reveal(text), str)):
            return text
        details = kind(conceal_paths(wanted.resource.raw, wanted.secret_paths)).details(text, ref.address)
        if has_unknown(details):
            self._unknown()
        described = Described.of(reveal(text), details)
        return conceal(described) if has_secret(text) else described

    def _reported(self, item: Decision, attr: Attr) -> Any:
        if item.wanted is None:
            return self._unknown()
        resource = Reporting.of(item.wanted.resource)
        with suppress(NotKnownYet):
            if attr.name not in (names := sorted(resource.reported())):
                hint = closest(str(attr.name), names) or f"it has: {', '.join(names)}"
                message = f"{attr.address} ({resource.type_name}) has no attribute '{attr.name}'"
                raise InputError(message, place=attr.place, hint=hint)
        return self.attribute(Attr(attr.address, resource.report, (str(attr.name), *attr.path), attr.place))

    def attribute(self, attr: Attr) -> Any:
        item = self.items.get(attr.address)
        if isinstance(item, Expanded) and (expansion := item.expansion):
            return self._of_scope(
                (attr.address, attr.name, repr(attr.path)), lambda: expansion.attribute(attr)
            )
        if not isinstance(item, Decision):
            return self._unknown()
        kind = item.node.type
        if attr.name is None:
            names = (name for name in kind.attributes if name != "show")
            return {name: self.attribute(Attr(attr.address, name, (), attr.place)) for name in names}
        if issubclass(kind, Reporting) and attr.name not in ("show", kind.report):
            return self._reported(item, attr)
        declared = kind.attributes.get(attr.name)
        if declared is None:
            if kind.any_attribute:
                return None
            hint = closest(attr.name, kind.attributes) or f"it has: {', '.join(sorted(kind.attributes))}"
            message = f"{attr.address} ({kind.type_name}) has no attribute '{attr.name}'"
            raise InputError(message, place=attr.place, hint=hint)
        if item.wanted is None:
            return self._unknown()
        if declared.from_inputs:
            value = dig(self._derive(item.wanted, declared, attr), attr.path)
        else:
            value = self.tracker.context.scrubber.taint(self._observe(item, attr.name, attr))
            value = conceal_paths(value, _secret_echoes(item.wanted, attr))
        if declared.secret:
            value = conceal(value)
            self.tracker.context.scrubber.learn(value)
        return value

    def _of_scope(self, key: Key, expression: Callable[[], Any]) -> Any:
        if key in self._scope_values:
            return self._scope_values[key]
        before = self.unknowns
        value = evaluate(expression(), self)
        if has_unknown(value):  # perhaps a parameter that was not known when the scope was expanded
            self._unknown()
        if self.unknowns == before:
            self._scope_values[key] = value
        return value

    def _derive(self, wanted: Wanted, declared: Attribute, attr: Attr) -> Any:
        inputs = _WatchedInputs(wanted.resource.raw)
        try:
            value = getattr(type(wanted.resource)(inputs), str(declared.method))()
        except NotKnownYet:
            return self._unknown()
        except ValueError as error:
            cause = "its inputs, which hold a secret, are not valid" if wanted.secret_paths else error
            raise InputError(f"{attr.address}: {cause}", place=attr.place) from None
        if has_unknown(value):
            self._unknown()
        return conceal(value) if any(path[0] in inputs.read for path in wanted.secret_paths) else value

    def _observe(self, item: Decision, name: str, attr: Attr) -> Any:
        tracked = item.keep
        if tracked is None or item.stale is None or name in item.stale or name in item.disturbed:
            return self._unknown()
        key = json.dumps([name, *attr.path])
        is_frozen = self._frozen and not item.node.type.is_read_afresh
        if is_frozen and key in tracked.record.attributes:
            value = tracked.record.attributes[key]
        else:
            whole = self.ask(attribute_key(tracked, name), lambda: _read(tracked, name))
            if isinstance(whole, Unknown):
                return whole
            value = dig(whole, attr.path)
        if not item.node.type.is_read_afresh:
            self.consumed.setdefault(tracked, {})[key] = value
        return value


def _secret_echoes(wanted: Wanted, attr: Attr) -> Iterator[list[str]]:
    """Where an attribute repeats a secret input, which may be too short for the scrubber to know."""
    asked = [*attr.path] if attr.name == "show" else [attr.name, *attr.path]
    for path in wanted.secret_paths:
        if path[: len(asked)] == asked[: len(path)]:
            yield path[len(asked) :]


def attribute_key(tracked: Tracked, name: str) -> Key:
    return ("attribute", tracked.record.token, name)


async def _read(tracked: Tracked, name: str) -> Any:
    if tracked.outdated:
        await tracked.resource.refresh(tracked.live)
        tracked.outdated = False
    return await tracked.resource.read_attribute(tracked.live, name) if tracked.exists else None


class _WatchedInputs(dict[str, Any]):
    """Tells which inputs a derived attribute was built from, so that the type need not mind secrecy."""

    def __init__(self, inputs: Json) -> None:
        super().__init__(inputs)
        self.read: set[str] = set()

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        if has_unknown(value := super().__getitem__(key)):
            raise NotKnownYet
        return value

    def items(self) -> Any:
        return [(key, self[key]) for key in self]

    def values(self) -> Any:
        return [self[key] for key in self]
