"""A type's example, as a whole template with the other resources that it refers to."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

# What an example means by `get_resource: NAME`.
NEIGHBOURS = {
    "address": "OS::Neutron::FloatingIP",
    "balancer": "OS::Octavia::LoadBalancer",
    "child": "OS::Neutron::Port",
    "config": "AWS::AutoScaling::LaunchConfiguration",
    "db": "OS::Neutron::SecurityGroup",
    "group": "OS::Heat::AutoScalingGroup",
    "listener": "OS::Octavia::Listener",
    "net": "OS::Neutron::Net",
    "parent": "OS::Neutron::Port",
    "pool": "OS::Octavia::Pool",
    "port": "OS::Neutron::Port",
    "router": "OS::Neutron::Router",
    "script": "OS::Heat::SoftwareConfig",
    "settings": "OS::Heat::StructuredConfig",
    "machine": "OS::Heat::DeployedServer",
    "server": "OS::Nova::Server",
    "subnet": "OS::Neutron::Subnet",
    "volume": "OS::Cinder::Volume",
    "web": "OS::Neutron::SecurityGroup",
}
# In place of their types' own examples, which would clash with what refers to them.
PROPERTIES = {"address": "floating_network: public", "child": "network: private"}


def example_template(type_name: str, declarations: Mapping[str, Any]) -> str:
    types = {"example": type_name}
    entries: list[str] = []
    while len(entries) < len(types):
        name = list(types)[len(entries)]
        example = PROPERTIES.get(name, declarations[types[name]].example)
        properties = textwrap.indent(textwrap.dedent(example).strip(), " " * 6)
        entries.append(
            f"  {name}:\n    type: {types[name]}\n" + f"    properties:\n{properties}\n" * bool(properties)
        )
        for other in re.findall(r"(?:get_resource: |get_attr: \[)(\w+)", properties):
            if kind := f"{types[name]}Handle" if other == "handle" else NEIGHBOURS.get(other):
                types.setdefault(other, kind)
    resources = "".join(entries)
    # One inside an inline template is that template's own.
    secrets = sorted(set(re.findall(r"^ {6}\w+: \{get_param: (\w+)", resources, re.MULTILINE)))
    parameters = "".join(f"  {name}: {{type: string, hidden: true}}\n" for name in secrets)
    return (
        "heat_template_version: 2021-04-16\n"
        + f"parameters:\n{parameters}" * bool(secrets)
        + f"resources:\n{resources}"
    )
