import pytest

from hotplate import Refused
from tests.safety.stacks import census, template, writes
from tests.support.world import actions, ref, resource


def limit(world, service, **limits):
    if service == "network":
        world.admin.put(service, f"quotas/{world.project_id}", {"quota": limits})
    else:
        world.admin.put(service, f"os-quota-sets/{world.project_id}", {"quota_set": limits})


def server(**properties):
    nowhere = [{"allocate_network": "none"}]
    return resource(
        "Nova::Server", **{"image": "cirros", "flavor": "m1.tiny", "networks": nowhere, **properties}
    )


def table(text):
    rows = [line.strip().rsplit(maxsplit=4) for line in text.splitlines()]
    return {row[0]: [int(cell) for cell in row[1:]] for row in rows if len(row) == 5 and row[1].isdigit()}


def test_every_shortage_is_in_one_table_before_any_write(world):
    kinds = ["network", "subnet", "router", "port", "floatingip", "security_group", "security_group_rule"]
    world.leftovers()  # Neutron makes the default group, with its four rules
    limit(world, "network", **{**dict.fromkeys(kinds, 0), "security_group": 1, "security_group_rule": 4})
    limit(world, "compute", instances=1, cores=1, ram=1)
    limit(world, "volume", volumes=0, gigabytes=0)
    [tiny] = [flavor for flavor in world.api.list("compute", "flavors/detail") if flavor["name"] == "m1.tiny"]
    for command in (["plan"], ["apply", "--yes"]):
        ran = world.cli(*command, "s", "-t", template(world))
        assert ran.code == 1
        assert table(ran.err) == {
            "instances": [2, 1, 0, 1],
            "cores": [2, 1, 0, 1],
            "ram (MB)": [2 * tiny["ram"], 1, 0, 1],
            "volumes": [1, 0, 0, 0],
            "gigabytes": [1, 0, 0, 0],
            "networks": [2, 0, 0, 0],
            "subnets": [1, 0, 0, 0],
            "routers": [1, 0, 0, 0],
            "ports": [4, 0, 0, 0],
            "floating IPs": [1, 0, 0, 0],
            "security groups": [2, 0, 1, 1],
            "security group rules": [6, 0, 4, 4],
        }
    assert world.leftovers() == []
    assert world.cli("plan", "s", "-t", template(world), "--no-quota-check").code == 0


def test_a_stack_that_just_fits_is_made(sandbox_world):
    world = sandbox_world
    world.leftovers()
    limit(
        world,
        "network",
        network=2,
        subnet=1,
        router=1,
        port=4,
        floatingip=1,
        security_group=3,
        security_group_rule=10,
    )
    limit(world, "compute", instances=2, cores=2)
    limit(world, "volume", volumes=1, gigabytes=1)
    world.sandbox.clear_requests()
    world.stack().apply(template(world))
    world.stack().plan(template(world))
    assert sorted(service for service, _, path, _ in world.sandbox.requests() if "quota" in path) == [
        "block-storage",
        "compute",
        "network",
    ]
    # The rule is deleted before its successor is made, so it needs no room.
    assert actions(world.stack().apply(template(world, note="second"))) == {"ping": "replace"}
    with pytest.raises(Refused, match=r"gigabytes +2 +0 +1 +1"):
        world.stack().plan(template(world, size=3))


def test_a_replacement_needs_room_for_both_and_the_old_server_stays(world):
    stack = world.stack()
    stack.apply(world.template({"vm": server(user_data="one")}))
    limit(world, "compute", cores=1)
    before, changed = census(world), world.template({"vm": server(user_data="two")})
    for extra, cause in (([], "room for both"), (["--no-quota-check"], "Quota exceeded")):
        ran = world.cli("apply", "s", "-t", changed, "--yes", "--allow-data-loss", *extra)
        assert (ran.code, cause in ran.err, "cores" in ran.err) == (1, True, True), ran.err
        assert census(world) == before
        assert [entry.id for entry in stack.resources()] == list(before)


def test_a_resize_counts_what_it_adds(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    ram = {flavor["name"]: flavor["ram"] for flavor in world.api.list("compute", "flavors/detail")}
    stack.apply(world.template({"vm": server()}))
    larger = world.template({"vm": server(flavor="m1.small")})
    limit(world, "compute", instances=1, ram=ram["m1.small"] - 1)
    with pytest.raises(Refused) as refusal:
        stack.plan(larger)
    more = ram["m1.small"] - ram["m1.tiny"]
    assert table(str(refusal.value).partition(" (free")[0]) == {
        "ram (MB)": [more, more - 1, ram["m1.tiny"], ram["m1.small"] - 1]
    }
    limit(world, "compute", ram=ram["m1.small"])
    assert actions(stack.apply(larger)) == {"vm": "resize"}


def test_a_group_whose_size_comes_late_is_checked_then(sandbox_world):
    world = sandbox_world
    limit(world, "network", network=2)
    made = {
        "size": resource(
            "Heat::RandomString", length=1, character_classes=[], character_sequences=[{"sequence": "3"}]
        ),
        "group": resource("Heat::ResourceGroup", count=ref("size"), resource_def=resource("Neutron::Net")),
    }
    world.sandbox.clear_requests()
    ran = world.cli("apply", "s", "-t", world.template(made), "--yes")
    assert (ran.code, table(ran.err), writes(world)) == (1, {"networks": [3, 2, 0, 2]}, [])


@pytest.mark.parametrize("answer", [{"status": 403}, {"status": 404}, {"status": 200, "body": {"quota": 1}}])
def test_a_cloud_that_hides_its_quotas_gives_a_warning(sandbox_world, answer):
    sandbox_world.sandbox.fail("GET", "quota", times=-1, **answer)
    result = sandbox_world.stack().apply(sandbox_world.template({"net": resource("Neutron::Net")}))
    assert actions(result) == {"net": "create"}
    assert "does not show Neutron's quotas" in result.notices[0]
