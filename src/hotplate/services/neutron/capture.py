"""What a capture needs to know of ports and of security groups' rules."""

from collections.abc import Sequence

from hotplate.model.contents import Contents
from hotplate.model.markers import Marker
from hotplate.model.values import Json
from . import NETWORK, SECURITY_GROUP
from .fixed_ips import is_automatic
from .rules import Traffic

DEFAULT = "default"  # the name of the group that every project has
RULES = "security_group_rules"


def is_default_group(groups: Sequence[str], contents: Contents) -> bool:
    return [contents.get(SECURITY_GROUP, group).get("name") for group in groups] == [DEFAULT]


def is_secured_as_usual(port: Json, contents: Contents) -> bool:
    usual = contents.get(NETWORK, port["network_id"]).get("port_security_enabled", True)
    return bool(port.get("port_security_enabled", usual) == usual)


def other_pairs(port: Json) -> list[Json]:
    """Without the port's own MAC address, which Neutron fills in."""
    pairs = port.get("allowed_address_pairs") or ()
    return [{key: value for key, value in pair.items() if value != port["mac_address"]} for pair in pairs]


def port_properties(port: Json, contents: Contents) -> Json:
    """Addresses are kept only on the template's own subnets. On another, a copy would find them taken."""
    addresses = [
        entry
        for entry in port["fixed_ips"]
        if entry["subnet_id"] in contents.inside and not is_automatic(entry["ip_address"])
    ]
    is_attached, groups = bool(port["device_id"]), sorted(port.get("security_groups") or ())
    is_unfiltered = port.get("port_security_enabled") is False or port["device_owner"].startswith("network:")
    has_own_mac = port["network_id"] in contents.inside and not port["mac_address"].startswith("fa:16:3e")
    return {
        "fixed_ips": addresses or None,
        "no_fixed_ips": None if port["fixed_ips"] else True,
        "mac_address": port["mac_address"] if has_own_mac else None,
        "security_groups": None
        if (is_unfiltered and not groups) or is_default_group(groups, contents)
        else groups,
        "port_security_enabled": None
        if is_secured_as_usual(port, contents)
        else port["port_security_enabled"],
        "allowed_address_pairs": other_pairs(port) or None,
        # Whoever attaches a port writes these.
        **({"dns_name": None} if is_attached else {"device_owner": port["device_owner"] or None}),
    }


def is_open_egress(rule: Json) -> bool:
    traffic = Traffic.of(rule)
    return traffic.direction == "egress" and all(value is None for value in traffic[2:])


def own_rules(group: Json, contents: Contents) -> list[Json]:
    """The rules that are no resources of their own. A group's `rules` would remove any that it left out."""
    rules = [rule for rule in group[RULES] if not Marker.find(rule.get("description"))]
    if group["name"] == DEFAULT:
        return [rule for rule in rules if is_open_egress(rule) or _is_from_its_members(rule)]
    if group["id"] in contents.owners:
        return rules
    return [rule for rule in rules if rule["id"] in contents.owners or not _stands_apart(rule, contents)]


def _is_from_its_members(rule: Json) -> bool:
    return (rule["direction"], rule["protocol"], rule["remote_group_id"]) == (
        "ingress",
        None,
        rule["security_group_id"],
    )


def _is_better_inside(rule: Json) -> bool:
    """A group with no egress rule among `rules` allows all, and Heat's separate rule needs a protocol."""
    return rule["direction"] == "egress" or not rule["protocol"]


def _stands_apart(rule: Json, contents: Contents) -> bool:
    """Groups cannot name each other in a circle, and Heat takes no group's name among `rules`."""
    group, remote, stays = rule["security_group_id"], rule["remote_group_id"], _is_better_inside(rule)
    if remote in (None, group):
        return False
    if is_default_group([remote], contents):
        return not stays
    reached, pending = set(), [remote]
    while pending:
        reached.add(current := pending.pop())
        rules = contents.get(SECURITY_GROUP, current).get(RULES, ())
        named = {other["remote_group_id"] for other in rules if _is_better_inside(other) or not stays}
        pending += named - reached - {None}
    return group in reached
