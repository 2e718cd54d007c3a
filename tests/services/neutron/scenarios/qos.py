from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource


def rule(name, kind, key, first, second, *more):
    def path(probe):
        return f"qos/policies/{probe.ids['policy']}/{kind}_rules/{probe.id}"

    return Scenario(
        f"OS::Neutron::QoS{name}Rule",
        {"policy": ref("policy"), key: first},
        around={"policy": resource("Neutron::QoSPolicy")},
        fetch=lambda probe: probe.api.one("network", path(probe)),
        expect={key: first},
        updates=[Update(changes, "update", changes) for changes in ({key: second}, *more)],
        tamper=lambda probe: probe.api.put("network", path(probe), {f"{kind}_rule": {key: first}}),
        remove=lambda probe: probe.api.delete("network", path(probe)),
        admin=True,
    )


SCENARIOS = [
    Scenario(
        "OS::Neutron::QoSPolicy",
        {"description": "slow"},
        fetch=at("network", "qos/policies"),
        expect={"shared": False, "rules": []},
        updates=[Update({"name": "{unique}", "shared": True}, "update", {"shared": True})],
        tamper=lambda probe: probe.api.put(
            "network", f"qos/policies/{probe.id}", {"policy": {"name": "other"}}
        ),
        admin=True,
    ),
    rule(
        "BandwidthLimit",
        "bandwidth_limit",
        "max_kbps",
        100,
        200,
        {"direction": "ingress", "max_burst_kbps": 50},
    ),
    rule("DscpMarking", "dscp_marking", "dscp_mark", 0, 26),
    rule("MinimumBandwidth", "minimum_bandwidth", "min_kbps", 10, 20),
    rule("MinimumPacketRate", "minimum_packet_rate", "min_kpps", 10, 20, {"direction": "any"}),
]
