from tests.services.neutron.helpers import ROUTED, put
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

RULES, POLICIES, GROUPS = (f"fwaas/firewall_{name}" for name in ("rules", "policies", "groups"))


def listing(*names, **more):
    return lambda probe: {"firewall_rules": [probe.ids[name] for name in names], **more}


def filtering(ingress, egress, *, is_on_router=True):
    def expect(probe):
        ports = probe.api.list("network", "ports", device_id=probe.ids["router"]) if is_on_router else []
        return {
            "ingress_firewall_policy_id": probe.ids[ingress],
            "egress_firewall_policy_id": probe.ids[egress],
            "ports": [port["id"] for port in ports],
            "status": "ACTIVE" if is_on_router else "INACTIVE",
        }

    return expect


def remove(probe):
    put(GROUPS, "firewall_group", ports=[])(probe)
    probe.api.delete("network", f"{GROUPS}/{probe.id}")


SCENARIOS = [
    Scenario(
        "OS::Neutron::FirewallRule",
        {"protocol": "tcp", "destination_port": "80:80", "source_ip_address": "192.0.2.7"},
        fetch=at("network", RULES),
        expect={"protocol": "tcp", "action": "deny", "ip_version": 4, "source_port": None},
        updates=[
            Update(
                {"protocol": None, "destination_port": None, "source_ip_address": None},
                "update",
                {"protocol": None, "destination_port": None, "source_ip_address": None},
            ),
            Update(
                {"ip_version": 6, "destination_ip_address": "2001:db8::/64", "action": "allow"},
                "update",
                {"ip_version": 6, "destination_ip_address": "2001:db8::/64", "action": "allow"},
            ),
        ],
        tamper=put(RULES, "firewall_rule", enabled=False),
        is_sampled=False,
    ),
    Scenario(
        "OS::Neutron::FirewallPolicy",
        {"firewall_rules": [ref("a"), ref("b")], "audited": True},
        around={name: resource("Neutron::FirewallRule") for name in "ab"},
        fetch=at("network", POLICIES),
        expect=listing("a", "b", audited=True),
        updates=[Update({"firewall_rules": [ref("b"), ref("a")]}, "update", listing("b", "a", audited=True))],
        tamper=put(POLICIES, "firewall_policy", firewall_rules=[]),
    ),
    Scenario(
        "OS::Neutron::Firewall",
        {"firewall_policy_id": ref("a")},
        around={
            **ROUTED,
            "router": resource("Neutron::Router"),
            **{name: resource("Neutron::FirewallPolicy") for name in "ab"},
        },
        fetch=at("network", GROUPS),
        remove=remove,
        expect=filtering("a", "a"),
        updates=[
            Update(
                {"routers": [], "firewall_policy_id": ref("b")},
                "update",
                filtering("b", "b", is_on_router=False),
            ),
            Update(
                {
                    "routers": None,
                    "value_specs": {"router_ids": [ref("router")]},
                    "egress_firewall_policy_id": ref("a"),
                },
                "update",
                filtering("b", "a"),
            ),
        ],
        tamper=put(GROUPS, "firewall_group", ports=[]),
        is_sampled=False,
    ),
]
