"""The stock agent, as the tests run it, works with real Heat."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.agent import agents, user_data_of  # noqa: F401
from tests.support.api import eventually
from tests.support.guests import BOOT_SECONDS, guests  # noqa: F401
from tests.support.world import attr, ref, resource

# ruff: noqa: F811
pytestmark = pytest.mark.real

SCRIPT = """#!/bin/sh
echo "$word" | tee "/etc/$word" "/usr/local/$word" "$heat_outputs_path.echo"
"""


@contextmanager
def deployed_by_heat(world, **properties):
    """Gives the server's id, and a function that gives the deployment's output once Heat has it."""
    api = world.api
    resources = {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.0.0.0/24"),
        "server": resource(
            "Nova::Server",
            **properties,
            networks=[{"subnet": ref("subnet")}],
            user_data_format="SOFTWARE_CONFIG",
            software_config_transport="POLL_TEMP_URL",
        ),
        "config": resource(
            "Heat::SoftwareConfig",
            group="script",
            config=SCRIPT,
            inputs=[{"name": "word"}],
            outputs=[{"name": "echo"}],
        ),
        "deployment": resource(
            "Heat::SoftwareDeployment",
            server=ref("server"),
            config=ref("config"),
            input_values={"word": world.unique},
            signal_transport="TEMP_URL_SIGNAL",
        ),
    }
    outputs = {"echo": {"value": attr("deployment", "echo")}}
    template = {"heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs}
    path = f"stacks/s/{api.post('heat', 'stacks', {'stack_name': 's', 'template': template})['stack']['id']}"

    def output():
        eventually(lambda: api.one("heat", path)["stack_status"] != "CREATE_IN_PROGRESS", BOOT_SECONDS)
        stack = api.one("heat", path)
        assert stack["stack_status"] == "CREATE_COMPLETE", stack["stack_status_reason"]
        return stack["outputs"][0]["output_value"]

    try:
        [server] = eventually(lambda: api.list("compute", "servers"))
        yield server["id"], output
    finally:
        api.delete("heat", path)


def test_as_a_process_it_touches_nothing_here(lab_world, agents):
    word = lab_world.unique
    with deployed_by_heat(lab_world, image="cirros", flavor="m1.tiny") as (server_id, output):
        agent = agents(user_data_of(lab_world, server_id))
        eventually(lambda: any(config["reply"] for config in agent.ran()))
        assert output() == f"{word}\n"

    [config] = agent.ran()
    assert (config["inputs"]["deploy_action"], config["reply"]["deploy_status_code"]) == ("CREATE", 0)
    for written in (f"/etc/{word}", f"/usr/local/{word}"):
        assert agent.read(written) == f"{word}\n"
        assert not Path(written).exists()
    assert "collectors = ec2" in agent.read("/etc/os-collect-config.conf")
    assert f"host='127.0.0.1', port={agent.nowhere.rpartition(':')[2]}" in agent.log
    assert "169.254" not in agent.log


@pytest.mark.exhaustive
def test_in_a_guest_it_needs_only_swift(lab_world, guests):
    word = lab_world.unique
    with deployed_by_heat(lab_world, **guests.properties) as (server_id, output):
        assert output() == f"{word}\n"
        asked = guests[server_id].run(
            f"cat /etc/{word}; ip route | cut -d' ' -f1; cat /var/log/os-collect-config.log"
        )

    assert asked.startswith(f"{word}\n10.0.2.0/24\n")
    assert "[ec2] Unavailable" not in asked  # it reads the config drive
