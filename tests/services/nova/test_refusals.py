"""Each of these stops a run before its first write."""

import json
from itertools import dropwhile

import pytest

import hotplate
from tests.services.nova.helpers import add_image, server, servers, writes
from tests.support.world import actions, ref, resource, run_cli

VDA = {"device_name": "vda"}
OFFLINE = [
    ({"image": None}, "neither an image nor a volume to boot from"),
    ({"image": None, "block_device_mapping": [{"device_name": "vdb", "volume_id": "v"}]}, "neither an image"),
    ({"image": None, "block_device_mapping_v2": [{"volume_id": "v", "boot_index": 1}]}, "neither an image"),
    (
        {"block_device_mapping": [{**VDA, "volume_id": "v", "snapshot_id": "s"}]},
        "both volume_id and snapshot_id",
    ),
    ({"block_device_mapping": [{**VDA, "volume_id": ref("v"), "snapshot_id": "s"}]}, "both volume_id"),
    ({"block_device_mapping": [VDA]}, "needs either volume_id or snapshot_id"),
    ({"block_device_mapping_v2": [{"boot_index": -1}]}, "needs one of volume_id"),
    ({"block_device_mapping_v2": [{"volume_id": "v"}]}, "more than one thing to boot from"),
    (
        {"block_device_mapping": [{**VDA, "volume_id": "v"}], "block_device_mapping_v2": [{"swap_size": 1}]},
        "cannot go with",
    ),
    ({"networks": [{"fixed_ip": "10.0.0.1"}]}, "needs one of network, subnet, port"),
    ({"networks": [{"network": "n", "fixed_ip": "10.0.0"}]}, "is not an IP address"),
    ({"networks": [{"port": "p", "fixed_ip": "10.0.0.1"}]}, "cannot go with port"),
    ({"networks": [{"port": "p"}, {"port": "p"}]}, "the same port twice"),
    ({"networks": [{"allocate_network": "auto"}, {"network": "n"}]}, "cannot go with other keys"),
    ({"networks": [{"port": "p"}], "security_groups": ["g"]}, "give the groups to the port"),
    ({"metadata": {"a/b": "c"}}, "a key has up to 255"),
    ({"metadata": {"a": ["x" * 255]}}, "at most 255"),
    ({"tags": ["a,b"]}, "no comma or slash"),
    ({"tags": ["hp1-0123456789ab"]}, "Hotplate's own"),
    ({"config_drive": "maybe"}, "must be true or false"),
    ({"admin_user": "a\nb: c"}, "cannot be the name of a user"),
]


@pytest.mark.parametrize(("properties", "message"), OFFLINE)
def test_validate_finds_it(tmp_path, properties, message):
    path = tmp_path / "t.yaml"
    path.write_text(
        json.dumps(
            {
                "heat_template_version": "2021-04-16",
                "resources": {"s": server(**properties), "v": resource("Cinder::Volume", size=1)},
            }
        )
    )
    ran = run_cli("validate", "-t", path)
    assert ran.code == 2 and message in " ".join(ran.err.split())


def test_what_only_the_cloud_can_tell_is_reported_all_at_once(world):
    made = [add_image(world, "twin"), add_image(world, "twin"), add_image(world, "greedy", min_ram=9999)]
    made.append(world.api.post("image", "images", {"name": "empty"})["id"])
    twins = [
        world.api.post("network", "networks", {"network": {"name": "twin"}})["network"] for _ in range(2)
    ]
    cases = {
        "no image 'cirrus'": {"image": "cirrus"},
        "2 images are named 'twin'": {"image": "twin"},
        "no flavor 'm1.tini'": {"flavor": "m1.tini"},
        "no network 'nowhere'": {"networks": [{"network": "nowhere"}]},
        "2 networks are named 'twin'": {"networks": [{"network": "twin"}]},
        "no availability zone 'moon'": {"availability_zone": "moon"},
        "no key pair 'nobody'": {"key_name": "nobody"},
        "has 129 entries, and this cloud allows 128": {"metadata": {f"k{n}": "" for n in range(129)}},
        "'empty' is queued": {"image": "empty"},
        "needs 9999 MB of memory": {"image": "greedy"},
        "and Nova takes 65535": {"user_data": "x" * 50_000},
        "has 6 files": {"personality": {f"/{n}": "" for n in range(6)}},
    }
    resources = {f"s{at}": server(**properties) for at, properties in enumerate(cases.values())}
    before = world.leftovers()
    with pytest.raises(hotplate.InputError) as caught:
        world.stack().apply(world.template({**resources, "fine": resource("Nova::ServerGroup")}))
    found = {problem.address: problem.message for problem in caught.value.problems}
    after = world.leftovers()
    for image in made:
        world.api.delete("image", f"images/{image}")
    for network in twins:
        world.api.delete("network", f"networks/{network['id']}")
    assert [message for at, message in enumerate(cases) if message not in found.get(f"s{at}", "")] == []
    assert after == before and all(problem.place.line for problem in caught.value.problems)


def test_a_server_that_nova_cannot_see_is_not_taken_for_deleted(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template = world.template({"a": server(), "b": server()})
    stack.apply(template)
    world.sandbox.hide_from_lists()
    assert stack.plan(template).empty

    world.sandbox.clear_requests()
    for fault in ({"status": 500}, {"status": 200, "body": {"server": {"id": "x", "status": "UNKNOWN"}}}):
        world.sandbox.clear_faults()
        world.sandbox.hide_from_lists()
        world.sandbox.fail("GET", "/servers/[0-9a-f-]{36}$", times=-1, **fault)
        with pytest.raises(hotplate.OperationError, match="its cell may be down"):
            stack.apply(template)
    assert writes(world) == []


def test_a_crowd_is_watched_without_asking_for_details(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.clear_requests()
    template = world.template({f"s{n}": server() for n in range(12)})
    stack.apply(template)
    since = dropwhile(lambda entry: entry[1:3] != ("POST", "/servers"), world.sandbox.requests())
    assert {path for _, _, path, _ in since} == {"/servers"}

    world.sandbox.clear_requests()
    assert actions(stack.apply(template)) == {}
    assert len([entry for entry in world.sandbox.requests() if entry[0] != "identity"]) == 2


def test_a_status_with_a_suffix_is_understood(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    spawning = {"server": {"id": "x", "status": "BUILD(spawning)", "flavor": {}}}
    world.sandbox.fail("GET", "/servers$", status=200, body={"servers": []}, times=4)
    world.sandbox.fail("GET", "/servers/[0-9a-f-]{36}$", status=200, body=spawning, times=2)
    stack.apply(world.template({"s": server()}))
    polls = [
        path for _, method, path, _ in world.sandbox.requests() if method == "GET" and "/servers" in path
    ]
    assert len(polls) > 6
    assert [entry.status for entry in stack.resources()] == ["ACTIVE"]


def test_a_create_is_not_repeated_while_a_cell_may_hide_its_server(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template = world.template({"s": server()})
    world.sandbox.fail("GET", "/servers/detail$", status=200, body={"servers": []}, times=-1)
    world.sandbox.fail("POST", "/servers$", drop_reply=True)
    world.sandbox.fail("GET", "/servers$", status=200, body={"servers": [{"id": "x", "status": "UNKNOWN"}]})
    with pytest.raises(hotplate.Incomplete, match="part of Nova is down"):
        stack.apply(template)
    world.sandbox.clear_faults()
    stack.apply(template)
    assert len(servers(world)) == 1
