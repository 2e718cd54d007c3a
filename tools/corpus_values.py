"""Makes up values for parameters that have none, going by their constraints and by where they are used."""

import ipaddress
import re
import uuid
from collections import defaultdict

from hotplate.hot.template import read_template
from hotplate.services.neutron.sandbox.seed import HOLDER

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBERERERERERERERERERERERERERERERERERERERERER corpus"
TEXTS = [
    "Example1",
    "example",
    "example1",
    "Example_1!",
    "1",
    "10",
    "a",
    "example.org",
    "user@example.org",
    "10.0.0.1",
    "10.0.0.0/24",
    "http://example.org",
    "Example1234567890",
    "a" * 32,
]
LIST_PROPERTIES = (
    "networks|rules|fixed_ips|allocation_pools|host_routes|allowed_address_pairs|sub_ports|removal_policies"
)
# The first pattern that matches a property that takes the parameter, or failing that its name, decides.
BY_USE = (
    (r"cidr|ip_prefix$|^prefixes$|^destination$", "cidr"),
    (r"mac_addr", "mac"),
    (
        r"ip_address$|^fixed_ip$|gateway|^start$|^end$|^address$|^nexthop$|dns_name?servers|vip_address|ip_addr$|(^|_)ips?(_\d+)?$",
        "ip",
    ),
    (r"public_key$|pub_?key$", PUBLIC_KEY),
    (r"^protocol_port|^port_range", "80"),
    (r"^(size|volume_size|count|delay|max_retries|min_size|max_size|desired_capacity|segmentation_id)$", "1"),
    (r"^timeout$", "60"),
    (r"^protocol$", "TCP"),
    (r"^mountpoint$", "/dev/vdb"),
    (r"^availability_zone$", "nova"),
    (r"^designate\.zone$", "example.org."),
    (r"^domain$", "Default"),
    (r"^role$", "member"),
    (r"^(default_)?project$", "demo"),
    (r"^hosts$", "compute1"),
    (r"^(external_id|volume_id|snapshot_id|router_id|port_id|network_id|subnet_id|uuid)$", "id"),
)

PROVIDED = {"floating_ip": {"floatingip_id", "floating_ip"}, "server": {"instance_uuid", "server_id"}}
EXTERNAL = {"external_gateway_info", "floating_network", "floating_network_id"}


def made_up(source, provide):
    """Values by name, for the top template's parameters that neither it nor an environment gives one.

    `provide(kind, external_network)` gives the id of an object that the sandbox would not make up by itself.
    """
    templates = {
        name: _template(source, name)
        for name, text in source.files.items()
        if "heat_template_version" in text
    }
    top = templates[source.template]
    given = {}
    for name in source.environments:
        document = source.document(name)[0] or {}
        for section in ("parameter_defaults", "parameters"):
            given |= {key: value for key, value in (document.get(section) or {}).items() if value is not None}
    known = {
        name: parameter.default.value for name, parameter in top.parameters.items() if parameter.default
    } | given
    missing = [parameter for name, parameter in top.parameters.items() if name not in known]
    uses = defaultdict(list)
    for template in filter(None, templates.values()):
        _note_uses(template.resources, "", uses)
    values = {p.name: _value(p, _all_uses(p.name, uses), number) for number, p in enumerate(missing, 1)}
    _place_addresses(top, known, values)
    taken_as = {p.name: set(_all_uses(p.name, uses)) for p in missing if p.type == "string"}
    paired = any(keys & {"subnet", "subnet_id"} for keys in taken_as.values())
    external = next(
        (value for name, value in known.items() if EXTERNAL & set(_all_uses(name, uses))), "public"
    )
    for name, keys in taken_as.items():
        if keys & EXTERNAL:
            values[name] = external
        elif paired and keys & {"network", "network_id"}:
            values[name] = HOLDER  # where the sandbox puts the subnets that it makes up
        for kind, properties in PROVIDED.items():
            if keys & properties:
                values[name] = provide(kind, external)
    for name, value in known.items():
        if value in (0, "0") and "size" in _all_uses(name, uses):
            values[name] = 1  # a default that is meant to be overridden
    return values


def _template(source, name):
    try:
        return read_template(name, name, source.document(name)[0])
    except Exception:
        return None


def _parameter_in(value):
    name = value.get("get_param") if isinstance(value, dict) else None
    return name if isinstance(name, str) else None


def _note_uses(value, key, uses):
    if name := _parameter_in(value):
        uses[name].append(key)
    elif isinstance(value, dict):
        for inner, item in value.items():
            if inner not in ("user_data", "metadata", "config", "cloud_config"):
                _note_uses(item, key if key == "external_gateway_info" else inner, uses)
    elif isinstance(value, list):
        for item in value:
            _note_uses(item, key, uses)


def _all_uses(name, uses):
    """A nested template's property is its parameter, so the trail goes on there."""
    trail = [name]
    for step in trail:
        trail += [key for key in dict.fromkeys(uses.get(step, ())) if key not in trail]
    return trail[::-1]


def _value(parameter, uses, number):
    customs = [constraint.custom for constraint in parameter.constraints if constraint.custom]
    is_name = any(
        re.fullmatch(r"name|image|flavor|key_name|network|subnet|router|floating_network", use)
        for use in uses
    )
    kind = next(
        (kind for use in customs + uses for pattern, kind in BY_USE if re.search(pattern, use.lower())), None
    )
    text = {
        None: f"example-{number}",
        "cidr": f"10.{100 + number % 100}.0.0/24",
        "ip": f"example-{number}" if is_name else f"10.99.0.{number % 200 + 10}",
        "mac": f"fa:16:3e:00:00:{number % 256:02x}",
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, parameter.name)),
    }.get(kind, kind)
    listed = [option for constraint in parameter.constraints for option in constraint.options]
    options = {
        "string": [*listed, text, *TEXTS],
        "number": [*listed, int(text) if text.isdigit() else 1, *range(2, 130), 512, 1024, 2048, 8080, 30000],
        "boolean": [*listed, False],
        "comma_delimited_list": [
            *([option] for option in listed),
            *([[]] if "groups" in uses else []),
            [text],
            [text] * 2,
            [text] * 3,
        ],
        "json": [[] if any(re.fullmatch(LIST_PROPERTIES, use) for use in uses) else {}],
    }.get(parameter.type, [text])
    return next((option for option in options if not parameter.accept(option)[1]), options[0])


def _place_addresses(top, known, values):
    """Moves the made-up addresses of each subnet and port to where a cloud would accept them."""
    resources = {
        name: each
        for name, each in top.resources.items()
        if each and isinstance(each.get("properties"), dict)
    }
    ranges = {}

    def place(written, network, position):
        if (name := _parameter_in(written)) in values and isinstance(values[name], str):
            values[name] = str(network[position % network.num_addresses])

    for name, resource in resources.items():
        properties = resource["properties"]
        if resource["type"] != "OS::Neutron::Subnet":
            continue
        cidr = properties.get("cidr")
        if properties.get("ip_version") == 6 and _parameter_in(cidr) in values:
            values[_parameter_in(cidr)] = f"fd00:{len(ranges)}::/64"
        try:
            network = ipaddress.ip_network((known | values).get(_parameter_in(cidr), cidr), strict=False)
        except (TypeError, ValueError):
            continue
        ranges[str({"get_resource": name})] = network
        ranges.setdefault(str(properties.get("network", properties.get("network_id"))), network)
        place(properties.get("gateway_ip"), network, 1)
        for pool in _maps(properties.get("allocation_pools")):
            place(pool.get("start"), network, 2)
            place(pool.get("end"), network, -2)
    for number, resource in enumerate(resources.values()):
        properties = resource["properties"]
        for entry in _maps(properties.get("fixed_ips")) + _maps(properties.get("networks")):
            owners = [
                each.get(key)
                for each in (entry, properties)
                for key in ("subnet", "subnet_id", "network", "network_id")
            ]
            if network := next((ranges[str(owner)] for owner in owners if str(owner) in ranges), None):
                place(entry.get("ip_address", entry.get("fixed_ip")), network, -3 - number)


def _maps(value):
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
