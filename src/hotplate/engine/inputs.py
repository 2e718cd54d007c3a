"""From a node's expression to checked inputs, with every name resolved."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotplate.model.abilities import Named, Predictable, Snapshottable
from hotplate.model.classes import dataclass
from hotplate.model.coerce import Coercion, Complaint, map_references
from hotplate.model.directives import Directives
from hotplate.model.errors import HotplateError, InputError, NoSuchObject, Problem, merged, same_kind
from hotplate.model.expressions import Ref, evaluate
from hotplate.model.fields import GENERATED, Kind
from hotplate.model.graph import Item, Node, Ownership
from hotplate.model.live import UNDECLARED
from hotplate.model.records import Phase, Policy, Record, TargetKey
from hotplate.model.values import (
    EACH,
    UNKNOWN,
    GeneratedName,
    Json,
    NotKnownYet,
    Path,
    Secret,
    Unknown,
    conceal,
    has_secret,
    leaves,
    reveal,
    secret_paths,
)
from .decision import Wanted, as_far_as_known, recorded_hooks
from .directives import ignored_fields, is_protected
from .resolver import Resolver

Name = tuple[TargetKey, str, str]  # target, kind, text
METADATA = "(metadata)"  # the first key of a secret path that lies in a resource's metadata


def evaluate_map(item: Item, expression: Any, resolver: Resolver) -> Json | Unknown:
    """Each entry by itself, so that every faulty one is reported."""
    if not isinstance(expression, dict):
        value = evaluate(expression, resolver)
        if isinstance(value, Secret) and isinstance(value.value, dict):
            return {key: conceal(entry) for key, entry in value.value.items()}
        if value is None or isinstance(value, dict | Unknown):
            return value or {}
        raise InputError("the properties must be a map", place=item.locate(()))
    values, problems = {}, []
    for key, entry in expression.items():
        try:
            values[key] = evaluate(entry, resolver)
        except InputError as error:
            problems += [problem.at(item.locate((key,))) for problem in error.problems]
    if problems:
        raise InputError(problems)
    return values


@dataclass(frozen=True)
class Naming:
    """How names resolve, other than to what they were pinned to."""

    refresh: bool = False
    earlier: Mapping[str, Mapping[str, str]] | None = None  # pins to go back to, by address


class Inputs:
    def __init__(self, resolver: Resolver, directives: Directives, naming: Naming) -> None:
        self._directives, self._naming = directives, naming
        self.pinned_kinds: dict[str, Kind] = {}  # by pin
        self._resolver = resolver
        self._tracker = resolver.tracker
        self._own_ids = {
            (tracked.record.target, tracked.resource.kind.name, tracked.live.id)
            for tracked in self._tracker.all_objects()
            if tracked.resource.kind and tracked.exists
        }
        self.publishers: dict[Name, str] = {}  # names that nodes of this graph give their objects
        self._yielding: set[Name] = set()
        self.looked_up: list[tuple[Node, Name]] = []
        self.warnings: list[Problem] = []

    def check(self, node: Node) -> Wanted:
        """Evaluate and coerce. References are still as written."""
        written = evaluate_map(node, node.inputs, self._resolver)
        if isinstance(written, Unknown):
            written = {name: written for name, field in node.type.fields.items() if not field.refusal}
        declared = frozenset(
            field.name
            for key, value in written.items()
            if (field := node.type.spellings.get(key)) and (value is not None or field.nullable)
        )
        complete = node.ownership is not Ownership.ABSENT and node.external_id is None
        coercion = Coercion(complete=complete)
        values = coercion.shape(node.type, {**node.defaults, **written})
        metadata = evaluate(node.metadata, self._resolver) if node.metadata else {}
        paths = secret_paths({**values, METADATA: metadata})
        paths = [narrow for path in paths for narrow in _narrowed(node, values, path)]
        if paths:
            self._tracker.context.scrubber.learn([values, metadata])
            values, metadata = reveal(values), reveal(metadata)
        resource = node.type(values)
        complaints = coercion.complaints
        if complete and not complaints:
            complaints = list(as_far_as_known(resource.check))
        if node.policy is Policy.SNAPSHOT and not issubclass(node.type, Snapshottable):
            complaints.append(Complaint((), f"{node.type.type_name} cannot have deletion_policy Snapshot"))
        self.warnings += _problems(node, coercion.old_spellings)
        if complaints:
            raise InputError(_problems(node, complaints))
        wanted = Wanted(resource, declared & values.keys(), [list(path) for path in paths], metadata)
        current = self._tracker.current(node.address)
        record, aliases = current.record if current else None, self._tracker.journal.aliases
        wanted.temporary, wanted.hooks = node.temporary, recorded_hooks(node)
        wanted.protected = not node.temporary and is_protected(
            self._directives, aliases, node.address, record
        )
        wanted.ignored = ignored_fields(self._directives, aliases, node)
        return wanted

    def bind(
        self,
        node: Node,
        checked: Wanted,
        record: Record | None,
        requires: set[str],
        lapsed: Collection[str] = (),
    ) -> Wanted:
        """The inputs for the object of `record`, which keeps what its names resolved to, or for a new one."""
        wanted = replace(checked, pins={}, names={})
        errors: list[HotplateError] = []
        kept = record.pins if record and record.phase is not Phase.INTENT else {}
        pins = {pin: pinned for pin, pinned in kept.items() if not (pinned in lapsed or self._naming.refresh)}
        earlier = (self._naming.earlier or {}).get(node.address, {})
        pins.update(earlier)
        ceded = set(wanted.ignored).difference(record.assumed) if record else set()

        def resolve(kind: Kind, text: str, path: Path) -> Any:
            try:
                found = self._resolve(node, kind, text, pins, wanted, requires)
                pin = f"{kind.name}:{text}"
                is_revived = pin in earlier and found == earlier[pin] != kept.get(pin)
                if is_revived and node.address not in self._tracker.origins:
                    self.look_up(node.target, kind, found)  # it may have been deleted since
            except HotplateError as error:
                if node.ownership is Ownership.ABSENT and isinstance(error, NoSuchObject):
                    return UNKNOWN  # it went with what it belonged to, so nothing is found
                complaints = (Complaint(path, problem.message, problem.hint) for problem in error.problems)
                errors.append(same_kind(error, _problems(node, complaints)))
                return text
            if isinstance(found, str) and found != text:
                wanted.names[found] = text
            return found

        values = {name: value for name, value in checked.resource.raw.items() if name not in ceded}
        values = map_references(node.type, values, resolve)
        if errors:
            raise merged(errors)
        if node.ownership is Ownership.OWNED:
            with suppress(NotKnownYet):
                values = {**Predictable.of(node.type(values)).implied(self._tracker.peers), **values}
            fill_generated(node, values, record.name if record else GeneratedName(node.address))
        if record:
            wanted.left_alone = frozenset(record.memo.get(UNDECLARED, ())) - wanted.declared | ceded
            as_recorded = {name: record.inputs[name] for name in wanted.left_alone & record.inputs.keys()}
            values.update(as_recorded)
            if ceded:
                ids = list(leaves(as_recorded))
                wanted.pins |= {pin: pinned for pin, pinned in kept.items() if pinned in ids}
                paths = (path for path in record.secret_paths if path not in wanted.secret_paths)
                wanted.secret_paths = [*wanted.secret_paths, *(path for path in paths if path[0] in ceded)]
        wanted.resource = node.type(values)
        return wanted

    def _resolve(
        self, node: Node, kind: Kind, text: str, pins: dict[str, str], wanted: Wanted, requires: set[str]
    ) -> Any:
        name, pin = (node.target, kind.name, text), f"{kind.name}:{text}"
        pinned = pins.get(pin)
        if pinned and (node.target, kind.name, pinned) not in self._own_ids:
            wanted.pins[pin], self.pinned_kinds[pin] = pinned, kind
            return pinned
        publisher = self.publishers.get(name)
        if publisher and publisher != node.address:
            requires.add(publisher)
            return self._resolver.reference(Ref(publisher))
        if name in self._own_ids:
            return text
        self.looked_up.append((node, name))
        found = self.look_up(node.target, kind, text)
        if isinstance(found, str):
            wanted.pins[pin] = found
        return found

    def look_up(self, target: TargetKey, kind: Kind, text: str) -> Any:
        async def question() -> str:
            return await kind.resolve(await self._tracker.context.connect(target), text)

        return self._resolver.ask(("name", target, kind.name, text), question)

    def publish(self, node: Node, wanted: Wanted, object_id: Any) -> None:
        """Let later nodes refer to this one's object by its name or id, even before it exists."""
        if kind := node.type.kind:
            is_foreign = Named.of(wanted.resource).is_in_other_domain()
            for text in (
                (*node.names, object_id) if node.names else (wanted.resource.raw.get("name"), object_id)
            ):
                if isinstance(text, str):
                    name = (node.target, kind.name, text)
                    if name not in self.publishers or (name in self._yielding and not is_foreign):
                        self.publishers[name] = node.address
                        (self._yielding.add if is_foreign else self._yielding.discard)(name)

    def withdraw(self, address: str) -> None:
        """Its node did not run after all."""
        self.publishers = {name: giver for name, giver in self.publishers.items() if giver != address}


def _narrowed(node: Node, values: Json, path: tuple[str, ...]) -> list[tuple[str, ...]]:
    """A list of maps is no secret as a whole merely because each has a key that always is, as a password."""
    field, items = node.type.fields.get(path[0]), values.get(path[0])
    shape = field.spec.item.shape if field and field.spec.item else None
    if not (shape and isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        return [path]
    keys = [name for name, inner in shape.fields.items() if inner.secret]
    rest = [value for item in items for key, value in item.items() if key not in keys]
    return [path] if has_secret(rest) else [(*path, EACH, key) for key in keys]


def fill_generated(node: Node, values: Json, name: Any) -> None:
    """Give the generated name to each field that has no name of its own."""
    for key, field in node.type.fields.items():
        value = values.get(key)
        if field.default is GENERATED and (value is None or isinstance(value, GeneratedName)):
            values[key] = name


def _problems(node: Node, complaints: Iterable[Complaint]) -> list[Problem]:
    return [Problem(str(entry), node.locate(entry.path), node.address, entry.hint) for entry in complaints]
