"""Stacks that real Heat made are adopted, released, updated and destroyed."""

import json

import pytest

from tests.stacks.heat import (
    NETWORK,
    PUBLIC_KEY,
    ROUTED,
    everything,
    reading_a_late_address,
    server,
    template,
)
from tests.support.api import eventually
from tests.support.web import image_url
from tests.support.world import attr, ref, resource

NAME = {"get_param": "OS::stack_name"}
TEXT = {"type": "string"}


def web_tier():
    script = {
        "str_replace": {
            "template": {"get_file": "boot.sh"},
            "params": {"A": attr("secret", "value"), "B": {"get_param": "password"}},
        }
    }
    resources = {
        **ROUTED,
        "firewall": resource(
            "Neutron::SecurityGroup", rules=[{"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}]
        ),
        "key": resource("Nova::KeyPair", name=NAME, public_key=PUBLIC_KEY),
        "secret": resource("Heat::RandomString", length=12),
        "port": resource("Neutron::Port", network=ref("net"), security_groups=[ref("firewall")]),
        "web": server(
            key_name=ref("key"),
            networks=[{"port": ref("port")}, {"subnet": ref("subnet")}],
            user_data=script,
            metadata={"a": 1},
        ),
        "disk": resource("Cinder::Volume", size=1),
        "attachment": resource("Cinder::VolumeAttachment", volume_id=ref("disk"), instance_uuid=ref("web")),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
        "link": {
            **resource("Neutron::FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref("port")),
            "depends_on": "uplink",
        },
    }
    outputs = {
        "secret": {"value": attr("secret", "value")},
        "stack": {"value": {"get_param": "OS::stack_id"}},
    }
    document = template(resources, parameters={"password": {**TEXT, "hidden": True}}, outputs=outputs)
    return {
        "document": document,
        "files": {"boot.sh": "#!/bin/sh\necho A B\n"},
        "parameters": {"password": "hunter22"},
    }


def member():
    resources = {
        "port": resource("Neutron::Port", network={"get_param": "net"}, name=NAME),
        "secret": resource("Heat::RandomString"),
    }
    return template(
        resources, parameters={"net": TEXT}, outputs={"secret": {"value": attr("secret", "value")}}
    )


def group_with_a_gap():
    group = resource(
        "Heat::ResourceGroup",
        count=2,
        resource_def=resource("member.yaml", net=ref("net")),
        removal_policies=[{"resource_list": ["1"]}],
    )
    outputs = {
        "secrets": {"value": attr("group", "secret")},
        "gone": {"value": attr("group", "removed_rsrc_list")},
    }
    document = template({**NETWORK, "group": {**group, "depends_on": "subnet"}}, outputs=outputs)
    forgetful = json.loads(json.dumps(document))  # the gap outlives the policy that made it
    del forgetful["resources"]["group"]["properties"]["removal_policies"]
    return {"document": document, "files": {"member.yaml": member()}, "then": forgetful}


def late_address():
    return {"document": template(reading_a_late_address())}


def scaling_group():
    """A rolling update of it would add a member and delete the oldest."""
    port = resource("Neutron::Port", network=ref("net"), replacement_policy="REPLACE_ALWAYS")
    group = resource(
        "Heat::AutoScalingGroup", min_size=2, max_size=3, resource=port, rolling_updates={"min_in_service": 2}
    )
    outputs = {"size": {"value": attr("group", "current_size")}}
    document = template({**NETWORK, "group": {**group, "depends_on": "subnet"}}, outputs=outputs)
    calm = json.loads(json.dumps(document).replace("REPLACE_ALWAYS", "AUTO"))
    return {"document": document, "afterwards": calm}


def registry_and_conditions():
    resources = {
        **NETWORK,
        "inner": {
            "type": "My::Member",
            "properties": {"net": ref("net")},
            "depends_on": "subnet",
            "deletion_policy": "Delete",
        },
        "unused": {**resource("Neutron::Net"), "condition": "never"},
    }
    environment = {"resource_registry": {"My::Member": "member.yaml"}}
    return {
        "document": template(resources, conditions={"never": False}),
        "files": {"member.yaml": member()},
        "environment": environment,
    }


def boot_from_volume():
    booted = server(
        block_device_mapping_v2=[{"volume_id": ref("root")}], scheduler_hints={"group": ref("spread")}
    )
    del booted["properties"]["image"]
    resources = {
        "root": resource("Cinder::Volume", size=1, image="cirros"),
        "spread": resource("Nova::ServerGroup", policies=["soft-anti-affinity"]),
        "server": booted,
    }
    return {"document": template(resources)}


def cloud_config():
    resources = {
        "config": resource("Heat::CloudConfig", cloud_config={"packages": ["nginx"], "hostname": NAME}),
        "script": resource("Heat::SoftwareConfig", config="#!/bin/sh\ntrue\n"),
        "mime": resource("Heat::MultipartMime", parts=[{"config": ref("config")}, {"config": ref("script")}]),
        "server": server(
            user_data=ref("mime"),
            user_data_format="SOFTWARE_CONFIG",
            software_config_transport="POLL_SERVER_HEAT",
        ),
    }
    return {"document": template(resources)}


def servers_in_a_group():
    """Heat makes a port for either kind of entry, and gives every member's the same name."""
    tuned = {"network": ref("net"), "port_extra_properties": {"port_security_enabled": False}}
    group = resource(
        "Heat::ResourceGroup",
        count=2,
        resource_def=server(name="web-%index%", networks=[{"subnet": ref("subnet")}, tuned]),
    )
    return {"document": template({**NETWORK, "group": {**group, "depends_on": "subnet"}})}


def rules_and_an_image():
    resources = {
        **NETWORK,
        "firewall": resource("Neutron::SecurityGroup", description="Web"),
        "router": resource("Neutron::Router"),
        "port": resource("Neutron::Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}]),
        "uplink": resource("Neutron::RouterInterface", router=ref("router"), port=ref("port")),
        "rule": resource("Neutron::SecurityGroupRule", security_group=ref("firewall"), protocol="icmp"),
        "image": resource(
            "Glance::WebImage",
            name="{unique}",
            location=image_url("adopt"),
            disk_format="qcow2",
            container_format="bare",
        ),
        "value": resource("Heat::Value", value=attr("subnet", "cidr")),
    }
    return {"document": template(resources, outputs={"cidr": {"value": attr("value", "value")}})}


def wait_condition():
    resources = {
        "handle": resource("Heat::WaitConditionHandle"),
        "server": server(user_data=attr("handle", "curl_cli"), user_data_format="RAW"),
    }
    waiting = {**resources, "done": resource("Heat::WaitCondition", handle=ref("handle"), timeout=600)}
    return {
        "document": template(resources),
        "then": template(waiting, outputs={"data": {"value": attr("done", "data")}}),
    }


IN_CI = (web_tier,)
OTHERS = (
    group_with_a_gap,
    late_address,
    scaling_group,
    registry_and_conditions,
    boot_from_volume,
    cloud_config,
    servers_in_a_group,
    rules_and_an_image,
    wait_condition,
)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=pytest.mark.real if case in IN_CI else pytest.mark.exhaustive)
        for case in IN_CI + OTHERS
    ],
)
def test_a_stack_moves_over_with_every_id_unchanged(case, lab_world, in_heat):
    world, inputs = lab_world, case()
    then, afterwards = inputs.pop("then", None), inputs.pop("afterwards", None)
    heat = in_heat(**inputs)
    if "handle" in heat.document["resources"]:
        world.api.post(
            "heat", f"{heat.path}/resources/handle/signal", {"status": "SUCCESS", "data": "up", "id": "1"}
        )
    if then:
        heat.update(then)
    heat.document = afterwards or heat.document
    world.stack("new")
    before, outputs, files = everything(world), heat.outputs(), heat.as_files()
    secrets = [*heat.parameters.values(), *outputs.get("secrets", ()), outputs.get("secret", "canary")]

    def succeed(*arguments):
        ran = world.cli(*arguments, "--debug")
        assert ran.code == 0, ran.out + ran.err
        leaked = [secret for secret in secrets if secret in ran.out + ran.err]
        assert not leaked or arguments[0] == "output"
        return ran

    adopted = succeed("adopt", "new", "--from-heat", "old", "--yes", *files[4:])
    assert "would still change or destroy" in adopted.out
    succeed("plan", "new", *files, "--check")
    assert succeed("output", "new", "--json").json == outputs

    succeed("release", "old", "--yes")
    assert heat.state()["stack_status"] == "DELETE_COMPLETE"
    eventually(lambda: world.api.get("heat", "stacks", show_nested=True)["stacks"] == [], 30)
    assert everything(world) == before

    extra = {**heat.document, "resources": {**heat.document["resources"], "extra": resource("Neutron::Net")}}
    changes = succeed("apply", "new", *heat.as_files(extra), "--yes", "--json").json["changes"]
    assert [change["address"] for change in changes] == ["extra"]
    assert before < everything(world)

    succeed("destroy", "new", "--yes")
    assert world.leftovers() == []


@pytest.mark.real
def test_it_keeps_heats_id_and_tags(lab_world, in_heat):
    document = {"heat_template_version": "2018-08-31", "resources": {"a": resource("Heat::Value", value=1)}}
    heat = in_heat(document, tags="prod,keep")
    assert lab_world.cli("adopt", "new", "--from-heat", "old", "--yes").code == 0
    info = lab_world.stack("new").info()
    assert (info.id, sorted(info.tags)) == (heat.state()["id"], ["keep", "prod"])
