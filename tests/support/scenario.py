"""One life cycle that every type goes through. A type's part is data: see tests/services/."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hotplate.hot.type_index import find_type
from hotplate.model.abilities import Joining
from tests.support.api import eventually
from tests.support.leftovers import owned_objects
from tests.support.world import actions, ids

SUBJECT = "it"


@dataclass
class Update:
    """Properties to change, on top of all earlier updates. None removes one."""

    properties: dict
    action: str
    expect: (
        Any  # part of what the cloud must then report, or a function of the probe that gives or asserts it
    )


@dataclass
class Scenario:
    type: str
    properties: dict
    fetch: Callable  # probe -> the object as the cloud reports it, or None
    expect: Any
    updates: list = field(default_factory=list)
    tamper: Callable | None = None  # changes it from outside; None only if nothing about it can be changed
    remove: Callable | None = None  # deletes it from outside; by default, a DELETE where `fetch` looks
    around: dict = field(default_factory=dict)  # the other resources that it needs
    admin: bool = False
    is_sampled: bool = True  # CI runs it on the lab too; otherwise `make test-exhaustive` does


def at(service, collection):
    """A `fetch` for an object at COLLECTION/ID."""

    def fetch(probe):
        return probe.api.one(service, f"{collection}/{probe.id}")

    fetch.remove = lambda probe: probe.api.delete(service, f"{collection}/{probe.id}")
    return fetch


@dataclass
class Probe:
    world: Any
    api: Any
    ids: dict  # by address
    fetch: Callable

    @property
    def id(self):
        return self.ids[SUBJECT]

    @property
    def body(self):
        return self.fetch(self)


def assert_within(part, whole, where="it"):
    if isinstance(part, dict) and part:
        for key, value in part.items():
            assert isinstance(whole, dict) and key in whole, f"{where} has no {key}: {whole}"
            assert_within(value, whole[key], f"{where}.{key}")
    else:
        assert whole == part, f"{where} is {whole!r}, not {part!r}"


def live_through(scenario, world, watch=lambda apply: apply(), as_there=lambda wanted: wanted):
    """For another kind of cloud, `watch` runs each apply, and `as_there` alters what is expected of it."""
    stack = world.stack(admin=scenario.admin)
    api = world.admin if scenario.admin else world.api
    properties = dict(scenario.properties)

    def template():
        return world.template({**scenario.around, SUBJECT: {"type": scenario.type, "properties": properties}})

    def apply_and_check(action, expect):
        result = watch(lambda: stack.apply(template(), allow_data_loss=True))
        assert actions(result).get(SUBJECT) == action, result.to_json()
        probe = Probe(world, api, ids(stack), scenario.fetch)
        body = probe.body
        assert body is not None
        if wanted := expect(probe) if callable(expect) else expect:
            assert_within(as_there(wanted), body)
        again = stack.plan(template())
        assert again.empty, again.to_json()
        return probe

    probe = apply_and_check("create", expect := scenario.expect)
    assert stack.drift().empty
    kind = find_type(scenario.type)
    if not (
        scenario.admin or issubclass(kind, Joining) or (getattr(kind, "api", None) and kind.api.parent_key)
    ):
        held_by = probe.id.partition("/")[0] if scenario.type == "Hotplate::Swift::Object" else probe.id
        assert held_by in [item["id"] for _, item in owned_objects(world.api)], "leftovers would miss it"
    for update in scenario.updates:
        properties.update(update.properties)
        properties = {name: value for name, value in properties.items() if value is not None}
        old, probe = probe, apply_and_check(update.action, expect := update.expect)
        if update.action != "replace":
            assert probe.id == old.id
        elif probe.id != old.id:
            assert old.body is None, "the replaced object is still there"

    if scenario.tamper:
        before = probe.body
        scenario.tamper(probe)
        assert probe.body != before, "the tampering changed nothing"
        found = actions(stack.drift())
        assert SUBJECT in found
        probe = apply_and_check(found[SUBJECT], expect)

    (scenario.remove or scenario.fetch.remove)(probe)
    eventually(lambda: probe.body is None)
    assert actions(stack.drift()).get(SUBJECT) == "create"
    probe = apply_and_check("create", expect)

    stack.destroy()
    assert probe.body is None
    assert world.leftovers() == []
