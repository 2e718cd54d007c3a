from tests.services.neutron.helpers import ROUTED, port
from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource


def path(probe):
    return f"floatingips/{probe.ids['address']}/port_forwardings/{probe.id}"


def to(name, last):
    return {"internal_port": ref(name), "internal_ip_address": f"10.1.0.{last}"}


SCENARIO = Scenario(
    "OS::Neutron::FloatingIPPortForward",
    {"floating_ip": ref("address"), "protocol": "tcp", "external_port": 80, **to("a", 11)},
    around={
        **ROUTED,
        "a": port(fixed_ips=[{"ip_address": "10.1.0.11"}]),
        "b": port(fixed_ips=[{"ip_address": "10.1.0.12"}]),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
    },
    fetch=lambda probe: probe.api.one("network", path(probe)),
    remove=lambda probe: probe.api.delete("network", path(probe)),
    expect={"external_port": 80, "internal_port": 80, "internal_ip_address": "10.1.0.11"},
    updates=[
        Update(
            {"internal_port_number": 22, **to("b", 12)}, "update", {"internal_port": 22, "external_port": 80}
        ),
        Update(
            {"internal_port_number": None, "external_port": 53, "protocol": "udp"},
            "update",
            {"internal_port": 53, "external_port": 53, "protocol": "udp", "internal_ip_address": "10.1.0.12"},
        ),
    ],
    tamper=lambda probe: probe.api.put("network", path(probe), {"port_forwarding": {"internal_port": 9}}),
    is_sampled=False,
)
