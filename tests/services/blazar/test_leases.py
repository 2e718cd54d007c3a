import pytest

from hotplate import HotplateError
from tests.services.blazar.helpers import HOSTS, ROOM, lease, times
from tests.support.world import actions, attr, ids

LATER = {"start_date": "2099-01-20 00:00", "end_date": "2099-01-21 00:00"}


def test_reservations_are_given_in_the_order_of_the_template(world):
    wanted = [{**ROOM, "amount": 1}, HOSTS, {**HOSTS, "max": 1}]
    event = {"event_type": "notification", "time": "2099-01-06 09:00"}
    outputs = {"made": {"value": attr("it", "reservations")}}
    stack = world.stack()
    for reservations, expected in ((wanted, {"it": "create"}), (wanted[::-1], {})):
        template = world.template({"it": lease(reservations=reservations, events=[event])}, outputs=outputs)
        assert actions(stack.apply(template)) == expected
        made = stack.outputs()["made"]
        assert all(one.items() <= other.items() for one, other in zip(reservations, made, strict=True))
    assert times(world.api.one("blazar", f"leases/{ids(stack)['it']}"))["notification"] == "2099-01-06T09:00"


def test_too_few_hosts_are_a_plain_failure(world):
    stack = world.stack()
    with pytest.raises(HotplateError, match="too few free hosts from 2099-01-05 08:00"):
        stack.apply(world.template({"it": lease(reservations=[{**HOSTS, "min": 5000, "max": 5000}])}))
    assert world.leftovers() == [] and ids(stack) == {}


def test_only_a_lease_that_has_started_needs_consent_to_go(sandbox_world, monkeypatch):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"it": lease()}))
    other = world.template({"it": lease(reservations=[ROOM], start_date="2099-01-07 08:00")}, "other.yaml")
    assert [change.loses for change in stack.plan(other).changes] == [None]
    monkeypatch.setattr("hotplate.services.blazar.lease.now", lambda: "2099-01-06 00:00")
    with pytest.raises(HotplateError, match="the servers on what it reserves"):
        stack.apply(other)
    assert actions(stack.plan(world.template({"it": lease(start_date="2099-01-07 08:00")}))) == {
        "it": "replace"
    }
    assert actions(stack.plan(world.template({"it": lease(end_date="2099-02-01 08:00")}))) == {"it": "update"}


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"start_date": "2001-01-01 00:00"}, "start_date: 2001-01-01 00:00 has passed"),
        ({"start_date": "2099-02-30 00:00"}, "must be a time in UTC"),
        ({"end_date": "2099-01-05 08:00"}, "must be later than start_date"),
        ({"before_end_date": "2099-03-01 00:00"}, "must lie between"),
        ({"reservations": [{"resource_type": "physical:host"}]}, "needs min, max"),
        ({"reservations": [{**HOSTS, "min": 3}]}, "must be at least min"),
        ({"reservations": [{**HOSTS, "vcpus": 4}]}, "means nothing for a physical:host"),
        (
            {"events": [{"event_type": "end_lease", "time": "2099-01-06 00:00"}]},
            "Blazar makes end_lease itself",
        ),
    ],
)
def test_what_cannot_work_fails_the_plan(sandbox_world, properties, message):
    with pytest.raises(HotplateError, match=message):
        sandbox_world.stack().plan(sandbox_world.template({"it": lease(**properties)}))


def test_an_earlier_end_needs_consent_once_it_has_started(sandbox_world, monkeypatch):
    stack = sandbox_world.stack()
    stack.apply(sandbox_world.template({"it": lease()}))
    sooner, later = (
        sandbox_world.template({"it": lease(end_date=f"2099-01-{day} 00:00")}, f"{day}.yaml")
        for day in ("07", "20")
    )
    assert stack.plan(sooner).changes[0].loses is None
    monkeypatch.setattr("hotplate.services.blazar.lease.now", lambda: "2099-01-06 00:00")
    assert stack.plan(later).changes[0].loses is None
    with pytest.raises(HotplateError, match="will delete at 2099-01-07 00:00, not 2099-01-09 18:00"):
        stack.apply(sooner)


@pytest.mark.exhaustive_on_the_lab
def test_one_that_is_deleted_after_its_end_is_let_go(world, monkeypatch):
    stack, template = world.stack(), world.template({"it": lease(), "other": lease(name="other", **LATER)})
    stack.apply(template)
    world.api.delete("blazar", f"leases/{ids(stack)['it']}")
    assert actions(stack.plan(template)) == {"it": "create"}
    monkeypatch.setattr("hotplate.services.blazar.lease.now", lambda: "2099-02-01 00:00")
    assert actions(stack.apply(template)) == {}
    dates = {"start_date": "2099-03-01 00:00", "end_date": "2099-03-02 00:00"}
    again = world.template({"it": lease(**dates), "other": lease(name="other", **LATER)})
    assert actions(stack.apply(again)) == {"it": "replace"}
    stack.destroy()
    assert world.leftovers() == []
