"""Rollouts of members that software deployments configure, and the example of one."""

import json
import threading
from contextlib import contextmanager

import pytest

import hotplate
from tests.hot.deployments.helpers import deployment, guest, inputs_of, played, script
from tests.rollouts.helpers import BALANCED, batches, least_serving, place, serving, watching
from tests.services.nova.helpers import add_image, servers
from tests.support.api import eventually
from tests.support.world import LAB_DIR, ROOT, attr, ids, ref, resource

EXAMPLE = ROOT / "examples/rollout/site.yaml"
LOSS = {"allow_data_loss": True}


@contextmanager
def guests(world):
    """The test as the agents, which answer what they find in Swift. Gives the page that each server was last given.

    The page "sandbox: fail" fails its script, and "dead" leaves the server deaf to its monitor.
    """
    pages, seen, stop = {}, set(), threading.Event()

    def entries():
        for container in world.api.get("swift", "", format="json") or ():
            for each in world.api.get("swift", container["name"], format="json", prefix="servers/") or ():
                yield from world.api.get("swift", f"{container['name']}/{each['name']}")["deployments"]

    def answer():
        while not stop.wait(0.5):
            for entry in [entry for entry in entries() if entry["id"] not in seen]:
                seen.add(entry["id"])
                given = inputs_of(entry)
                server, page = given["deploy_server_id"], given["page"]
                pages[server] = page
                (LAB_DIR / "data/health" / server).write_text("down" if page == "dead" else "up")
                reply = {"deploy_stdout": "", "deploy_stderr": "", "deploy_status_code": int("fail" in page)}
                assert world.api.http.put(given["deploy_signal_id"], data=json.dumps(reply), timeout=60).ok

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield pages
    finally:
        stop.set()
        thread.join()


def apply(stack, page, image="cirros", **options):
    return stack.apply(EXAMPLE, parameters={"image": image, "flavor": "m1.tiny", "page": page}, **options)


def test_the_example_on_the_sandbox(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def runs():
        return [len(played(world, ids(stack)[f"web/{at}/server"])) for at in range(3)]

    apply(stack, "one")
    with watching(world) as samples:
        with pytest.raises(hotplate.Incomplete, match="batch 1 of 3, web/2; not changed: web/1, web/0"):
            apply(stack, "sandbox: fail")
        assert (runs(), serving(world)) == ([1, 1, 2], 2)
        apply(stack, "one")
        assert (runs(), serving(world)) == ([1, 1, 3], 3)
        apply(stack, "two")
        assert (runs(), serving(world)) == ([2, 2, 4], 3)
        image = add_image(world, "newer")
        apply(stack, "two", "newer", **LOSS)
    assert [body["image"]["id"] for body in servers(world)] == [image] * 3
    assert least_serving(samples) == 2 and serving(world) == 3 and stack.plan().empty


@pytest.mark.real
def test_the_example_on_the_lab(lab_world):
    world, stack = lab_world, lab_world.stack()
    with guests(world) as pages:
        apply(stack, "one")
        eventually(lambda: serving(world) == 3)
        with watching(world) as samples:
            with pytest.raises(hotplate.Incomplete, match=r"exit code 1(.|\n)*batch 1 of 3, web/2"):
                apply(stack, "sandbox: fail")
            assert (sorted(pages.values()), serving(world)) == (["one", "one", "sandbox: fail"], 2)
            with pytest.raises(hotplate.Incomplete, match=r"and not ONLINE(.|\n)*batch 1 of 3, web/2"):
                apply(stack, "dead", environments=[{"hotplate": {"health_timeout": 2}}])
            assert (sorted(pages.values()), serving(world)) == (["dead", "one", "one"], 2)
            apply(stack, "two")
    assert (list(pages.values()), serving(world)) == (["two"] * 3, 3)
    assert least_serving(samples) == 2 and stack.plan().empty


@pytest.mark.parametrize(
    ("paced", "policy"),
    [
        ("web", "REPLACE"),
        pytest.param("setup", "REBUILD", marks=pytest.mark.exhaustive),
        ("web setup", "REBUILD"),
    ],
)
def test_deployments_and_pool_members_outside_the_group_roll_too(sandbox_world, paced, policy):
    world, stack = sandbox_world, sandbox_world.stack()

    def template(text, image="cirros"):
        one = guest(image=image, image_update_policy=policy, networks=[{"network": ref("net")}])
        setup = deployment("SoftwareDeploymentGroup", servers=attr("web", "refs_map"))
        del setup["properties"]["server"]
        resources = {
            "web": {**resource("Heat::ResourceGroup", count=2, resource_def=one), "depends_on": "subnet"},
            "setup": setup,
            **{f"m{at}": place(ref("pool"), attr("web", f"resource.{at}.first_address")) for at in range(2)},
        }
        for name in paced.split():
            resources[name]["update_policy"] = {"rolling_update": {}}
        return world.template({**BALANCED, **resources, "script": script(text)})

    stack.apply(template("one"))
    with watching(world) as samples:
        assert batches(stack.plan(template("two"))) == [["1"], ["0"]]
        with pytest.raises(hotplate.Incomplete, match="batch 1 of 2"):
            stack.apply(template("sandbox: fail"))
        assert serving(world) == 1 == len(played(world, ids(stack)["web/0"]))
        stack.apply(template("two"))
        assert serving(world) == 2
        if "web" in paced:
            image = add_image(world, "newer")
            with pytest.raises(hotplate.Incomplete, match="batch 1 of 2"):
                stack.apply(template("sandbox: fail", "newer"), **LOSS)
            assert [body["image"]["id"] for body in servers(world)].count(image) == 1
            stack.apply(template("three", "newer"), **LOSS)
    assert least_serving(samples) == 1 and serving(world) == 2 == len(servers(world)) and stack.plan().empty
