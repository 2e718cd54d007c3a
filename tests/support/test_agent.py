"""The stock agent, as the tests run it, works with real Heat."""

from pathlib import Path

import pytest

from tests.support.agent import agents, user_data_of  # noqa: F401
from tests.support.api import eventually
from tests.support.world import attr, ref, resource

SCRIPT = """#!/bin/sh
echo "$word" | tee "/etc/$word" "/usr/local/$word" "$heat_outputs_path.echo"
"""


@pytest.mark.real
def test_it_runs_a_deployment_of_heat_and_touches_nothing_here(lab_world, agents):  # noqa: F811
    api, word = lab_world.api, lab_world.unique
    network = api.post("network", "networks", {"network": {}})["network"]["id"]
    api.post(
        "network", "subnets", {"subnet": {"network_id": network, "ip_version": 4, "cidr": "10.0.0.0/24"}}
    )
    resources = {
        "server": resource(
            "Nova::Server",
            image="cirros",
            flavor="m1.tiny",
            networks=[{"network": network}],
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
            input_values={"word": word},
            signal_transport="TEMP_URL_SIGNAL",
        ),
    }
    outputs = {"echo": {"value": attr("deployment", "echo")}}
    template = {"heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs}
    path = f"stacks/s/{api.post('heat', 'stacks', {'stack_name': 's', 'template': template})['stack']['id']}"
    try:
        [server] = eventually(lambda: api.list("compute", "servers"))
        agent = agents(user_data_of(lab_world, server["id"]))
        eventually(lambda: any(config["reply"] for config in agent.ran()))
        eventually(lambda: api.one("heat", path)["stack_status"] != "CREATE_IN_PROGRESS")
        stack = api.one("heat", path)
    finally:
        api.delete("heat", path)

    assert stack["stack_status"] == "CREATE_COMPLETE", stack["stack_status_reason"]
    assert stack["outputs"][0]["output_value"] == f"{word}\n"
    [config] = agent.ran()
    assert (config["inputs"]["deploy_action"], config["reply"]["deploy_status_code"]) == ("CREATE", 0)
    for written in (f"/etc/{word}", f"/usr/local/{word}"):
        assert agent.read(written) == f"{word}\n"
        assert not Path(written).exists()
    assert "collectors = ec2" in agent.read("/etc/os-collect-config.conf")
    assert f"host='127.0.0.1', port={agent.nowhere.rpartition(':')[2]}" in agent.log
    assert "169.254" not in agent.log
