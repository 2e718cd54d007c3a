"""Heat's own clients and tests, unchanged."""

import json
import subprocess
from pathlib import Path

import openstack
import pytest

from tests.support import tempest
from tests.support.served import template, trial
from tests.support.world import LAB_DIR, ROOT, attr, resource

pytestmark = pytest.mark.real
# docs/replacing-heat.md gives the reason for each.
NOT_PASSED = {
    "test_signal_queues",
    "test_update_to_no_gateway_ip",
    "test_update_to_no_allocation_pools",
    "test_update_with_external_ref",
    "test_stack_create_bad_region",
    "test_stack_resource_validation_fail",
}


@pytest.mark.alone
def test_tempest(lab_world, serve):
    flags = "--allow-data-loss", "--hidden-tag", tempest.HIDDEN_TAG
    server = serve(lab_world, *flags, cloud=lab_world.admin_cloud)
    results = tempest.run(server.url, concurrency=6, patience=280, deadline=800)
    for guest in tempest.NEED_A_GUEST:
        results |= tempest.run(server.url, guest, patience=280, guests=True)
    passed = {name for name, result in results.items() if result.outcome == "passed"}
    failed = {
        name: results[name] for name in results.keys() - passed if name.rpartition(".")[2] not in NOT_PASSED
    }
    assert not failed, tempest.describe(failed)
    assert sum(name.startswith("api") for name in passed) == 47 and passed >= tempest.INTEROP
    assert sum(name.startswith("functional") for name in passed) >= 75
    assert all(name in Path(ROOT, "docs/replacing-heat.md").read_text() for name in NOT_PASSED)


def test_the_openstack_command(lab_world, serve):
    server, world = serve(lab_world), lab_world
    entry = {"auth_type": "admin_token", "auth": {"endpoint": f"{server.url}/v1/{world.project_id}"}}
    (clouds := world.folder / "stacks.yaml").write_text(json.dumps({"clouds": {"stacks": entry}}))
    variables = {"HOME": str(world.folder), "OS_CLIENT_CONFIG_FILE": str(clouds), "OS_TOKEN": world.api.token}
    (world.folder / "note.txt").write_text("from a file")
    (world.folder / "env.yaml").write_text(
        "resource_registry: {My::Own::Part: parts/inner.yaml}\nparameters: {name: first}"
    )
    said = {"said": {"value": attr("one", "output")}}
    world.template({"one": trial(value={"get_file": "../note.txt"})}, "parts/inner.yaml", outputs=said)
    resources = {
        "net": resource("Neutron::Net", name={"get_param": "name"}),
        "part": {"type": "My::Own::Part"},
    }
    world.template(
        resources, parameters={"name": {"type": "string"}}, outputs={"said": {"value": attr("part", "said")}}
    )

    def stack(words):
        command = [LAB_DIR / "venv/bin/openstack", "--os-cloud=stacks", "stack", *words.split()]
        ran = subprocess.run(
            command,
            cwd=world.folder,
            env=variables,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    def networks():
        return [each["name"] for each in world.api.list("network", "networks", project_id=world.project_id)]

    assert "CREATE_COMPLETE" in stack("create -t stack.yaml -e env.yaml --wait s") and networks() == ["first"]
    assert json.loads(stack("output show s said -f json"))["output_value"] == "from a file"
    assert "net" in stack("update --existing --parameter name=second --dry-run s") and networks() == ["first"]
    assert "UPDATE_COMPLETE" in stack("update --existing --parameter name=second --wait s")
    assert networks() == ["second"] and "one" in stack("resource list -n 2 s")
    stack("delete --yes --wait s")
    assert networks() == []


def test_openstacksdk(lab_world, serve):
    endpoint = f"{serve(lab_world).url}/v1/{lab_world.project_id}"
    cloud = openstack.connect(lab_world.cloud, orchestration_endpoint_override=endpoint)
    heat, outputs = cloud.orchestration, {"said": {"value": attr("a", "output")}}
    file = lab_world.template(
        {"a": trial(value={"get_param": "text"})}, parameters={"text": {"type": "string"}}, outputs=outputs
    )
    made = cloud.create_stack(
        "s", template_file=str(file), wait=True, text="first"
    )  # as Ansible's module does
    assert made.outputs[0]["output_value"] == "first" and made.status == "CREATE_COMPLETE"
    assert (
        cloud.update_stack("s", template_file=str(file), wait=True, text="second").outputs[0]["output_value"]
        == "second"
    )
    stack = heat.find_stack("s")
    assert [each.name for each in heat.resources(stack)] == ["a"] and [
        each.name for each in heat.stacks()
    ] == ["s"]
    assert heat.get_stack_environment(stack).parameters == {"text": "second"}
    assert heat.validate_template(template({"a": trial()})).description == "No description"
    assert len(list(heat.stack_events(stack))) == 8
    assert cloud.delete_stack("s", wait=True) and heat.find_stack("s") is None
