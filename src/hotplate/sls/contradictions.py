"""Entries of our formulas that are about one object, and disagree.

Pillar has no order that means anything, so each run would undo one of them. States that someone wrote do have one.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hotplate import engine
from hotplate.model.abilities import Named
from hotplate.model.coerce import Coercion, map_references
from hotplate.model.errors import Problem
from hotplate.model.fields import Kind
from hotplate.model.graph import Ownership
from hotplate.model.values import Json, has_unknown, reveal
from .results import STEERING
from .targets import SANDBOX, CloudTarget
from .translator import Step

_EXISTS = "status"
_TYPE, _KEY = "OS::Cinder::VolumeType", "Cinder::VolumeTypeKey"


@dataclass
class _Entry:
    step: Step
    cloud: Hashable
    identity: Any
    values: Json


def as_written(steps: Iterable[Step]) -> list[Problem]:
    """Where the names alone tell that it is one object."""
    entries = []
    for step in filter(_always_counts, steps):
        node = step.node
        values = reveal(Coercion(complete=False).shape(node.type, node.inputs))
        values = map_references(node.type, values, lambda kind, text, path: _usual_spelling(kind, text))
        if step.state.resource == "OS::Keystone::Role":
            values["name"] = values["name"].lower()
        elif "name" in values and values.get("domain") == "default":
            del values["domain"]
        identity = Named.of(node.type(values)).identity()
        identity = (identity, values["owner"]) if "owner" in values else identity
        entries.append(_Entry(step, (step.target.key, _rehearsed_cloud(step)), identity, values))
    return _disagreements(entries)


def as_found(steps: Iterable[Step], work_plan: engine.WorkPlan) -> list[Problem]:
    """Where only the cloud tells, as with a name and an id, or two logins."""
    entries, decisions = [], {decision.address: decision for decision in work_plan.planner.decisions}
    for step in filter(_always_counts, steps):
        decision = decisions.get(step.node.address)
        found = decision and (decision.keep or decision.old)
        # A key pair's id is its name, which each user may have.
        is_comparable = isinstance(step.target, CloudTarget) and step.state.resource != "OS::Nova::KeyPair"
        if decision and decision.wanted and found and is_comparable:
            from hotplate.services.keystone import KEYSTONE

            cloud = found.live.target
            where = (KEYSTONE.on(cloud).root, cloud.region, _rehearsed_cloud(step))
            entries.append(_Entry(step, where, found.live.id, decision.wanted.resource.raw))
    return _disagreements(entries)


def _always_counts(step: Step) -> bool:
    """Entries with conditions may be meant to take turns."""
    is_conditional = step.conditions or any(
        key.startswith(("onchanges", "onfail")) for key in step.chunk.arguments
    )
    return bool(step.chunk.source) and not is_conditional


def _rehearsed_cloud(step: Step) -> str | None:
    """The sandbox stands in for every cloud that the pillar names, and they may well differ."""
    is_stand_in = step.target == CloudTarget(SANDBOX)
    return step.state.raw.get("cloud_name") or step.state.raw.get("profile") if is_stand_in else None


def _usual_spelling(kind: Kind, text: str) -> str:
    text = re.sub(r"\{[dD]efault\}", "", text)
    return text.lower() if kind.name == "role" or (kind.name, text) == ("domain", "Default") else text


def _disagreements(entries: Sequence[_Entry]) -> list[Problem]:
    spec_keys: dict[Hashable, list[str]] = defaultdict(list)  # by volume type
    for entry in entries:
        if entry.step.state.resource == _KEY and isinstance(entry.identity, tuple):
            spec_keys[entry.identity[0]].append(entry.identity[1])
    first: dict[Hashable, tuple[Step, Any]] = {}
    problems: dict[tuple[Step, Step], Problem] = {}
    for entry in entries:
        for kind, identity, field, value in _statements(entry, spec_keys):
            other, its_value = first.setdefault((entry.cloud, kind, identity, field), (entry.step, value))
            if value != its_value:
                problems.setdefault((entry.step, other), _problem(entry.step, other, field))
    return list(problems.values())


def _statements(
    entry: _Entry, spec_keys: Mapping[Hashable, list[str]]
) -> Iterator[tuple[Any, Any, str, Any]]:
    """What it says: of which kind of object, which one, which field, and the value."""
    state, node, values = entry.step.state, entry.step.node, entry.values
    kind, is_present = state.resource, node.ownership is Ownership.PRESENT
    yield kind, entry.identity, _EXISTS, is_present
    if not is_present:
        return
    declared = {node.type.spellings[key].name for key, value in node.inputs.items() if value is not None}
    for name in sorted(declared.intersection(state.settings or values, values) - STEERING - {"name"}):
        field, value = node.type.fields[name], values[name]
        if has_unknown(value):
            continue
        if field.shared:
            yield from ((kind, entry.identity, f"{name}.{key}", item) for key, item in value.items())
        else:
            yield kind, entry.identity, name, field.normal(value) if field.normal else value
    # These say something of an object that another kind of state manages too.
    if kind == _TYPE and "metadata" in declared:
        for key in spec_keys.get(entry.identity, ()):
            yield _KEY, (entry.identity, key), "value", values["metadata"].get(key)
    elif kind == "OS::Cinder::QoSAssociation":
        yield _TYPE, values["volume_types"][0], "qos_specs", values["qos_specs"]
    elif kind == "OS::Nova::Quota":
        from hotplate.services.nova.quota import NEUTRONS

        for name in declared & NEUTRONS.keys():
            yield "OS::Neutron::Quota", entry.identity, NEUTRONS[name], values[name]


def _problem(step: Step, other: Step, field: str) -> Problem:
    """It has no value in it, since that may be a password."""
    keys = [":".join(map(str, one.chunk.source)) for one in (step, other)]
    how = (
        "only one of them has `status: absent`"
        if field == _EXISTS
        else f"they differ in {step.state.argument_for(field)}"
    )
    message = f"{step.state.subject}: the pillar key '{keys[0]}' contradicts '{keys[1]}' ({other.chunk.place}): {how}"
    return step.chunk.problem(message, hint="they are about one object, so make them agree, or remove one")
