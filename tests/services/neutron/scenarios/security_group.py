from tests.services.neutron.helpers import make
from tests.support.scenario import Scenario, Update, at

SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
OPEN = [("egress", "IPv4", None, None), ("egress", "IPv6", None, None)]


def allows(*wanted):
    def expect(probe):
        rules = probe.body["security_group_rules"]
        found = [
            (rule["direction"], rule["ethertype"], rule["protocol"], rule["port_range_min"]) for rule in rules
        ]
        assert sorted(found, key=str) == sorted(wanted, key=str)

    return expect


SCENARIO = Scenario(
    "OS::Neutron::SecurityGroup",
    {"description": "ours", "rules": [SSH, {"remote_mode": "remote_group_id"}]},
    fetch=at("network", "security-groups"),
    expect=allows(*OPEN, ("ingress", "IPv4", "tcp", 22), ("ingress", "IPv4", None, None)),
    updates=[
        Update(
            {
                "rules": [{**SSH, "description": "logins"}, {**SSH, "direction": "egress"}],
                "description": None,
            },
            "update",
            allows(("ingress", "IPv4", "tcp", 22), ("egress", "IPv4", "tcp", 22)),
        ),
        Update({"rules": [SSH]}, "update", allows(*OPEN, ("ingress", "IPv4", "tcp", 22))),
    ],
    tamper=lambda probe: make(
        probe.api, "security_group_rule", security_group_id=probe.id, direction="ingress", protocol="udp"
    ),
)
