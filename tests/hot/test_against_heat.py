"""Each template in templates/ goes through Heat and through Hotplate. NAME.N.env are its environments.

templates/answers.json has the outputs that Heat gives, so that the quick tests can be held to them too.
"""

import base64
import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.hot.heat import HeatStack
from tests.support.world import LAB_DIR

FOLDER = Path(__file__).parent / "templates"
NAMES = sorted(path.stem for path in FOLDER.glob("*.yaml"))
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
# Most that make objects, and a few of the rest, which the sandbox holds to Heat's recorded answers.
IN_CI = (
    "nested_ports",
    "rules",
    "server_with_config",
    "volumes",
    "conditions",
    "group_attributes",
    "registry",
)
COMPARED = {
    ("network", "networks"): "admin_state_up shared",
    ("network", "subnets"): "network_id cidr gateway_ip enable_dhcp allocation_pools dns_nameservers",
    ("network", "ports"): "network_id fixed_ips security_groups admin_state_up",
    ("network", "security-groups"): "security_group_rules",
    ("volume", "volumes/detail"): "size status",
    ("compute", "servers/detail"): "status metadata flavor image OS-EXT-SRV-ATTR:user_data",
}
RULE_FIELDS = ("direction", "ethertype", "protocol", "port_range_min", "port_range_max", "remote_ip_prefix")
HEATS_CLIENT = """
import json, sys
from heatclient.common import template_utils as client
requests = {}
for name, (path, environments) in json.load(sys.stdin).items():
    files, template = client.get_template_contents(template_file=path)
    names = []
    files.update(client.process_multiple_environments_and_files(environments, env_list_tracker=names)[0])
    requests[name] = [template, files, names]
print(json.dumps(requests, default=bytes.decode))
"""


def inputs(name):
    return str(FOLDER / f"{name}.yaml"), sorted(map(str, FOLDER.glob(f"{name}.*.env")))


@pytest.fixture(scope="module")
def gathered():
    """What Heat's own client would send for each."""
    asked = json.dumps({name: inputs(name) for name in NAMES})
    command = [LAB_DIR / "venv/bin/python", "-c", HEATS_CLIENT]
    return json.loads(
        subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def observed(world, name, outputs):
    """The outputs and the project's objects, with names for ids and one word for MIME's boundaries."""
    objects, names = {}, {}
    uses_cloud = re.search("Neutron|Nova|Cinder", (FOLDER / f"{name}.yaml").read_text())
    for (service, path), fields in COMPARED.items() if uses_cloud else ():
        query = {"project_id": world.project_id} if service == "network" else {}
        for item in (world.admin if service == "compute" else world.api).list(service, path, **query):
            names[item["id"]] = label = f"<{path.partition('/')[0]} {item['name']}>"
            if item["name"] != "default":
                objects[label] = {field: comparable(field, item[field]) for field in fields.split()}
    text = json.dumps({"outputs": outputs, "objects": objects})
    for object_id, label in names.items():
        text = text.replace(object_id, label)
    return json.loads(re.sub(r"={4,}[0-9a-f]+=*", "BOUNDARY", text))


def comparable(field, value):
    if field == "security_group_rules":
        return sorted(str([rule[key] for key in RULE_FIELDS]) for rule in value)
    return base64.b64decode(value).decode() if field.endswith("user_data") else value


def through_hotplate(world, name):
    path, environments = inputs(name)
    stack = world.stack("twin")
    stack.apply(path, environments=environments)
    seen = observed(world, name, stack.outputs())
    assert stack.plan(path, environments=environments).empty
    stack.destroy()
    return seen


@pytest.mark.parametrize("name", NAMES)
def test_outputs_are_those_that_heat_gave(sandbox_world, name):
    assert through_hotplate(sandbox_world, name)["outputs"] == ANSWERS[name]


@pytest.mark.real
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in IN_CI else pytest.mark.exhaustive) for name in NAMES]
)
def test_heat_and_hotplate_agree(lab_world, gathered, name):
    with HeatStack(lab_world.api, "twin") as heat:
        theirs = observed(lab_world, name, heat.apply(*gathered[name]).outputs())
    assert through_hotplate(lab_world, name) == theirs
    assert theirs["outputs"] == ANSWERS[name]
