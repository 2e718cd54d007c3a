"""Edits and accidents that pull several resources against each other."""

import pytest

import hotplate
from hotplate.services.nova.server.lifecycle import Server
from tests.support.world import actions, attr, ids, ref, resource


def network(cidr="10.0.0.0/24", subnet="subnet"):
    return {
        "net": resource("Neutron::Net"),
        subnet: resource("Neutron::Subnet", network=ref("net"), cidr=cidr),
    }


def server(policy="Delete", **properties):
    defaults = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": ref("net")}]}
    return {**resource("Nova::Server", **{**defaults, **properties}), "deletion_policy": policy}


def body(world, stack, address):
    return world.api.one("compute", f"servers/{ids(stack)[address]}")


def test_a_targeted_plan_shows_all_that_it_deletes(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    disk = [{"volume_id": ref("disk"), "boot_index": -1}]

    def template(a, b):
        servers = {"a": server(block_device_mapping_v2=a), "b": server(block_device_mapping_v2=b)}
        return world.template({**network(), "disk": resource("Cinder::Volume", size=1), **servers})

    stack.apply(template(disk, []))
    assert actions(stack.plan(template([], disk), targets=["b"])) == {"a": "replace", "b": "replace"}
    with pytest.raises(hotplate.Refused, match="a: the plan would replace it"):
        stack.apply(template([], disk), targets=["b"], allow_data_loss=["b"])


@pytest.mark.parametrize("name", ["subnet", "renamed"])
def test_a_new_subnet_moves_the_server_and_those_who_know_its_address(sandbox_world, name):
    world, stack = sandbox_world, sandbox_world.stack()

    def template(cidr, subnet):
        peer = server(networks=[{"allocate_network": "none"}], metadata={"db": attr("db", "first_address")})
        return world.template(
            {**network(cidr, subnet), "db": server(metadata={"unrelated": cidr}), "peer": peer}
        )

    stack.apply(template("10.0.0.0/24", "subnet"))
    before = ids(stack)["db"]
    stack.apply(template("10.1.0.0/24", name))
    assert (ids(stack)["db"], body(world, stack, "peer")["metadata"]["db"][:7]) == (before, "10.1.0.")
    assert stack.plan().empty


def test_a_ports_new_address_reaches_those_who_read_its_servers(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    for address in ("10.0.0.50", "10.0.0.60"):
        port = resource("Neutron::Port", network=ref("net"), fixed_ips=[{"ip_address": address}])
        servers = {
            "db": server(networks=[{"port": ref("port")}]),
            "peer": server(metadata={"db": attr("db", "first_address")}),
        }
        stack.apply(world.template({**network(), "port": port, **servers}))
        assert body(world, stack, "peer")["metadata"] == {"db": address}
    assert stack.plan().empty


def test_what_is_to_stay_is_not_deleted_along_with_something_else(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    kept = {**network(), "disk": resource("Cinder::Volume", size=1)}
    kept["subnet"]["deletion_policy"] = "Retain"
    mapping = [{"volume_id": ref("disk"), "boot_index": -1, "delete_on_termination": True}]
    stack.apply(world.template({**kept, "server": server(block_device_mapping_v2=mapping)}))
    before = world.leftovers()
    with pytest.raises(hotplate.Refused, match="server: it is to be deleted, but disk is to stay"):
        stack.apply(world.template(kept), allow_data_loss=True)
    with pytest.raises(hotplate.Refused, match="net: it is to be deleted, but subnet is to stay"):
        stack.destroy()
    assert world.leftovers() == before


def test_a_broken_server_with_a_volume_and_a_snapshot_policy_can_be_replaced(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack(sandbox_strict=False)

    def template(image, policy):
        attachment = resource("Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("disk"))
        resources = {"server": server(policy, image=image), "disk": resource("Cinder::Volume", size=1)}
        return world.template({**network(), **resources, "attachment": attachment})

    stack.apply(template("cirros", "Snapshot"))
    disk = ids(stack)["disk"]
    world.sandbox.fail_server("s-server", on="rebuild")
    with pytest.raises(hotplate.Incomplete):
        stack.apply(template("other", "Snapshot"), allow_data_loss=True)
    with pytest.raises(hotplate.Refused, match=r"snapshot .* cannot be taken"):
        stack.apply(allow_data_loss=True)
    stack.apply(template("other", "Delete"), allow_data_loss=True)
    [only] = world.api.list("compute", "servers/detail")
    assert (only["status"], only["os-extended-volumes:volumes_attached"]) == (
        "ACTIVE",
        [{"id": disk, "delete_on_termination": False}],
    )


def test_a_name_whose_object_was_made_anew_is_followed(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def make_group():
        return world.api.post("network", "security-groups", {"security_group": {"name": "shared"}})[
            "security_group"
        ]["id"]

    first = make_group()
    stack.apply(
        world.template(
            {**network(), "port": resource("Neutron::Port", network=ref("net"), security_groups=["shared"])}
        )
    )
    path = f"ports/{ids(stack)['port']}"
    world.api.put("network", path, {"port": {"security_groups": []}})
    world.api.delete("network", f"security-groups/{first}")
    second = make_group()
    stack.apply()
    assert world.api.one("network", path)["security_groups"] == [second]


def test_a_replacement_that_was_cut_short_but_works_is_not_erased_without_consent(sandbox_world, monkeypatch):
    world, stack = sandbox_world, sandbox_world.stack()

    async def cut_short(self, live):
        raise hotplate.OperationError("cut short")

    stack.apply(world.template({**network(), "server": server(user_data="a")}))
    with monkeypatch.context() as patch, pytest.raises(hotplate.Incomplete):
        patch.setattr(Server, "wait_until_ready", cut_short)
        stack.apply(world.template({**network(), "server": server(user_data="b")}), allow_data_loss=True)
    world.sandbox.settle()
    with pytest.raises(hotplate.Refused, match="erases its data"):
        stack.apply(world.template({**network(), "server": server(user_data="a")}))


def test_a_short_secret_is_masked_where_the_cloud_repeats_it(sandbox_world):
    resources = {**network(), "server": server(metadata={"pin": {"get_param": "pin"}, "open": "yes"})}
    parameters = {"pin": {"type": "string", "hidden": True, "default": "abc"}}
    template = sandbox_world.template(
        resources, parameters=parameters, outputs={"m": {"value": attr("server", "show", "metadata")}}
    )
    assert sandbox_world.stack().apply(template).to_json()["outputs"] == {
        "m": {"pin": {"secret": True}, "open": "yes"}
    }


@pytest.mark.parametrize(("ephemeral", "erases"), [(0, False), (1, True)])
def test_a_snapshot_spares_consent_only_if_it_keeps_every_disk(sandbox_world, ephemeral, erases):
    world, stack = sandbox_world, sandbox_world.stack(admin=True)
    kept = {**network(), "flavor": resource("Nova::Flavor", ram=64, vcpus=1, disk=1, ephemeral=ephemeral)}
    stack.apply(world.template({**kept, "server": server("Snapshot", flavor=ref("flavor"))}))
    assert [change.erases_data for change in stack.plan(world.template(kept)).changes] == [erases]
