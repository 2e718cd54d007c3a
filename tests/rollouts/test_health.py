"""A batch is done only when its members are healthy."""

import json

import pytest

import hotplate
from tests.hot.signals.helpers import HANDLE, condition, holder, listen_for_real, signal
from tests.rollouts.helpers import (
    MONITOR,
    batches,
    least_serving,
    pool_members,
    serving,
    versions,
    watching,
    web,
)
from tests.safety.killing import WRITE, run_until
from tests.safety.stacks import Checkpoint
from tests.services.nova.helpers import add_image, servers
from tests.support.world import actions, ids, resource

LOSS = {"allow_data_loss": True}
exhaustive = pytest.mark.exhaustive


@pytest.mark.parametrize(
    ("where", "policy", "kind"),
    [
        ("inside", "REBUILD", "AutoScaling"),
        ("inside", "REPLACE", "Resource"),
        pytest.param("outside", "REBUILD", "Resource", marks=exhaustive),
        ("in a group", "REPLACE", "Resource"),
        pytest.param("outside", "REPLACE", "AutoScaling", marks=exhaustive),
        pytest.param("in a group", "REBUILD", "AutoScaling", marks=exhaustive),
    ],
)
def test_a_bad_change_stops_after_one_batch_and_a_good_one_rolls_through(sandbox_world, where, policy, kind):
    world, stack = sandbox_world, sandbox_world.stack()
    shape = {"where": where, "policy": policy, "kind": kind}
    first, *rest = "210" if kind == "Resource" else "012"
    stack.apply(web(world, "1", **shape))
    with watching(world) as samples:
        with pytest.raises(hotplate.Incomplete, match=rf"ERROR(.|\n)*batch 1 of 3, web/{first}; not changed"):
            stack.apply(web(world, "2", health="down", **shape), **LOSS)
        assert versions(world) == ["1"] * (3 if policy == "REPLACE" else 2) + ["2"]
        plan = stack.plan(good := web(world, "3", **shape))
        assert batches(plan) == [[first], *map(list, rest)] and plan.batches[0].reason and not plan.warnings
        stack.apply(good, **LOSS)
    assert least_serving(samples) == (3 if policy == "REPLACE" else 2)
    assert (versions(world), serving(world), len(pool_members(world))) == (["3"] * 3, 3, 3)
    assert stack.plan(good).empty


def test_the_broken_member_goes_first_wherever_it_is_and_the_old_template_mends_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(web(world, "1"))
    world.sandbox.fail_server("web-1", on="rebuild")
    with pytest.raises(hotplate.Incomplete, match="batch 2 of 3"):
        stack.apply(web(world, "2"), **LOSS)
    assert (versions(world), serving(world)) == (["1", "2", "2"], 2)
    with watching(world) as samples:
        old = web(world, "1")
        assert batches(stack.plan(old)) == [["1"], ["2"]]
        stack.apply(old, **LOSS)
    assert min(up for up, _ in samples) == 2 and (versions(world), serving(world)) == (["1"] * 3, 3)
    assert stack.plan(old).empty


def test_the_old_template_takes_back_the_server_that_was_being_replaced(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(web(world, "1", count=2, policy="REPLACE"))
    before = ids(stack)
    with pytest.raises(hotplate.Incomplete):
        stack.apply(web(world, "2", count=2, policy="REPLACE", health="down"), **LOSS)
    stack.apply(old := web(world, "1", count=2, policy="REPLACE"), **LOSS)
    assert ids(stack) == before and (versions(world), len(pool_members(world))) == (["1", "1"], 2)
    assert stack.plan(old).empty


def test_a_broken_image_reaches_one_member(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    broken = add_image(world, "broken", sandbox="down")
    stack.apply(template := web(world, "1", count=2))
    member = world.folder / "member.yaml"
    member.write_text(member.read_text().replace("cirros", "broken"))
    ran = world.cli("apply", "s", "-t", template, "--yes", "--allow-data-loss")
    assert ran.code == 1 and "not changed: web/0" in ran.err
    assert [body["image"]["id"] for body in servers(world)].count(broken) == 1 == serving(world)


def test_a_member_that_is_down_and_does_not_change_counts_against_min_in_service(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template := web(world, "1", count=4, max_batch_size=3, min_in_service=2))
    assert batches(stack.plan(template, replace=["web/[012]/server"])) == [["2", "1"], ["0"]]
    world.api.post("compute", f"servers/{ids(stack)['web/3/server']}/action", {"os-stop": None})
    world.sandbox.settle()
    assert batches(stack.plan(template, replace=["web/[012]/server"])) == [["2"], ["1"], ["0"]]


@pytest.mark.parametrize("kind", ["Resource", pytest.param("AutoScaling", marks=exhaustive)])
def test_a_temporary_member_keeps_min_in_service(sandbox_world, kind):
    world, stack = sandbox_world, sandbox_world.stack()
    shape, guard = {"count": 2, "min_in_service": 2, "kind": kind}, {"hotplate": {"protect": ["web/2*"]}}
    stack.apply(web(world, "1", **shape))
    with pytest.raises(hotplate.Incomplete, match="batch 1 of 3, web/2"):
        stack.apply(web(world, "2", health="down", **shape), environments=[guard], **LOSS)
    assert (versions(world), serving(world)) == (["1", "1", "2"], 2)
    assert set(actions(stack.apply(web(world, "1", **shape))).values()) == {"delete"}  # with no consent
    plan = stack.plan(good := web(world, "3", **shape))
    assert [batch.temporary for batch in plan.batches] == [True, False, False] and not plan.warnings
    with watching(world) as samples:
        stack.apply(good, **LOSS)
    assert least_serving(samples) == 2 and (versions(world), len(pool_members(world))) == (["3", "3"], 2)
    assert stack.plan(good).empty
    assert batches(stack.plan(web(world, "3", health="fine", **shape))) in ([["1"], ["0"]], [["0"], ["1"]])


@pytest.mark.parametrize("every", [7, pytest.param(1, marks=exhaustive)])
@pytest.mark.parametrize("sequel", ["2", pytest.param("1", marks=exhaustive)])
def test_killed_at_any_write_nobody_stays_out_and_nothing_leaks(sandbox_world, sequel, every):
    world, stack, shape = sandbox_world, sandbox_world.stack(), {"count": 2, "min_in_service": 2}
    stack.apply(web(world, "1", **shape))
    assert versions(world) == ["1", "1"]
    start = Checkpoint(world)

    def roll(version):
        stack.apply(web(world, version, **shape), **LOSS)

    for at in range(every // 2, 99, every):
        start.restore()
        if not run_until(world, lambda: roll("2"), at, counting=WRITE)[1]:
            break
        with watching(world) as samples:
            roll(sequel)
        assert all(up >= 2 for up, _ in samples), at
        assert (versions(world), serving(world), len(pool_members(world))) == ([sequel] * 2, 2, 2), at
        assert stack.plan(web(world, sequel, **shape)).empty
    assert at >= 10


def test_a_member_comes_back_when_the_rolling_policy_is_dropped(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(web(world, "1"))
    world.sandbox.fail("POST", "/action$", status=400)
    with pytest.raises(hotplate.Incomplete):
        stack.apply(web(world, "2"), **LOSS)
    assert serving(world) == 2
    unpaced = web(world, "1", unpaced=True)
    assert not stack.plan(unpaced).empty
    stack.apply(unpaced)
    assert serving(world) == 3 and stack.plan(unpaced).empty


def test_an_old_online_status_is_not_believed(sandbox_world, monkeypatch):
    """The health manager reports late, and a balancer takes a member for up until probes have failed."""
    from hotplate.services.octavia.sandbox import parts

    world, stack = sandbox_world, sandbox_world.stack()
    monkeypatch.setitem(MONITOR["properties"], "delay", 120)
    stack.apply(web(world, "1", count=2))
    world.sandbox.configure(health=False)
    true, told, order = parts.operating_status, {}, []

    def late(db, member):
        history = told.setdefault(member["id"], ["ONLINE"] * 30)
        history.append(true(db, member))
        order.append((member["admin_state_up"], history[-30]))
        return history[-30] if not member["admin_state_up"] or "ERROR" in history[-30:-29] else "ONLINE"

    monkeypatch.setattr(parts, "operating_status", late)
    impatient = {"hotplate": {"health_timeout": 0.01}}
    with pytest.raises(hotplate.Incomplete, match="ERROR, and not ONLINE"):
        stack.apply(web(world, "2", count=2, health="down"), environments=[impatient], **LOSS)
    assert versions(world) == ["1", "2"] and (False, "OFFLINE") in order


@pytest.mark.parametrize("way", ["own", "shared", "shared through Swift"])
def test_wait_conditions_must_be_met_again(sandbox_world, way):
    world, answers = sandbox_world, {}
    listen_for_real(world)

    def play_guests(event):
        """Each answers once after it has booted, as `answers` says."""
        if event.status == "done" and event.type == "OS::Nova::Server" and (body := answers["body"]):
            [own] = (each for each in servers(world) if each["name"].startswith(name_of(event.address)))
            signal(world, own["id"], body)

    def name_of(address):
        return "s-" + address.replace("/", "-")

    def template(version, timeout=0):
        one = holder(version)
        one["properties"]["user_data_update_policy"] = "REBUILD"
        handle, kind = (
            (resource("Heat::SwiftSignalHandle"), "SwiftSignal")
            if "Swift" in way
            else (HANDLE, "WaitCondition")
        )
        waiting = {"handle": handle, "wait": condition(kind, timeout=1, count=1 if way == "own" else 2)}
        world.template({**waiting, "server": one}, "member.yaml")
        group = resource(
            "Heat::ResourceGroup", count=2, resource_def={"type": "member.yaml"} if way == "own" else one
        )
        return world.template(
            {**({} if way == "own" else waiting), "web": {**group, "update_policy": {"rolling_update": {}}}}
        )

    def rebuilt(version):
        return sum(f"#{version}\n" in text for text in versions(world))

    stack, answers["body"] = world.stack(on_event=play_guests), "{}"
    stack.apply(template("1"))
    answers["body"] = None if "Swift" in way else '{"status": "FAILURE", "reason": "no disk"}'
    with pytest.raises(hotplate.Incomplete, match="0 of 1 signals" if "Swift" in way else "no disk"):
        stack.apply(template("2"), **LOSS)
    assert rebuilt("2") == 1
    answers["body"] = "{}"
    stack.apply(template("3"), **LOSS)
    assert rebuilt("3") == 2 and stack.plan(template("3")).empty


def test_replace_takes_a_group_and_rolls_through_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template := web(world, "1"))
    before = ids(stack)
    with watching(world) as samples:
        stack.apply(template, replace=["web"], **LOSS)
    changed = {address for address, now in ids(stack).items() if now != before[address]}
    assert changed == {f"web/{at}/{name}" for at in "012" for name in ("server", "place")}
    assert least_serving(samples) == 3 == len(servers(world))
    with pytest.raises(hotplate.InputError, match=r"no resource 'wbe/\*'"):
        stack.plan(template, replace=["wbe/*"])


def test_a_limited_apply_leaves_no_member_out(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(web(world, "1"))
    assert actions(stack.apply(web(world, "2"), targets=["web/0/server"], **LOSS)) == {
        "web/0/server": "rebuild"
    }
    assert actions(stack.apply(web(world, "2"), excludes=["web/2"], **LOSS)) == {"web/1/server": "rebuild"}
    assert (versions(world), serving(world)) == (["1", "2", "2"], 3)


def test_every_form_of_the_plan_shows_batches_and_warnings(sandbox_world):
    world, stack, saved = sandbox_world, sandbox_world.stack(), sandbox_world.folder / "plan.json"
    stack.apply(web(world, "1"))
    for shape in ({"unpaced": True}, {"unpaced": True, "policy": "REPLACE"}, {"max_batch_size": 3}):
        [warning] = stack.plan(template := web(world, "2", **shape)).warnings
        assert "every member of the pool pool at once" in warning
    for form in ("text", "markdown"):
        shown = world.cli("plan", "s", "-t", template, "--format", form).out
        assert warning in shown and "batch 1 of 1: web/2, web/1, web/0" in shown
    assert not stack.plan_destroy().warnings
    [warning] = stack.plan(web(world, "2", where="inside", count=1)).warnings
    plan = world.cli("plan", "s", "-t", web(world, "2", max_batch_size=2), "--json", "--out", saved).json
    assert [batch["members"] for batch in plan["batches"]] == [["web/2", "web/1"], ["web/0"]]
    assert json.loads(saved.read_text())["plan"]["batches"] == plan["batches"] and not plan["warnings"]
    ran = world.cli("apply", "s", "--plan", saved, "--yes", "--allow-data-loss")
    assert ran.code == 0 and "web: batch 2 of 2 started: web/0" in ran.err
    assert "batch 2 of 2 waits for web/0/place" in ran.err


def test_min_in_service_that_cannot_be_kept_is_a_warning(sandbox_world):
    world, stack, shape = sandbox_world, sandbox_world.stack(), {"where": "outside", "count": 2}
    stack.apply(web(world, "1", **shape))
    plan = stack.plan(web(world, "2", min_in_service=2, **shape))
    assert batches(plan) == [["1"], ["0"]] and "min_in_service cannot be kept" in plan.warnings[0]
