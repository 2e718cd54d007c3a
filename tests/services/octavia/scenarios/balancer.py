from tests.services.neutron.helpers import SUBNET, balanced
from tests.support.api import eventually
from tests.support.scenario import Scenario, Update
from tests.support.world import ref

PARTS = balanced()


def at_rest(probe):
    balancers = probe.api.list("load-balancer", "lbaas/loadbalancers")
    return all(balancer["provisioning_status"] == "ACTIVE" for balancer in balancers)


def scenario(kind, singular, properties, *, needs, tampering, **rest):
    def path(probe):
        parent = f"pools/{probe.ids['pool']}/" if singular == "member" else ""
        return f"lbaas/{parent}{singular}s/{probe.id}"

    def tamper(probe):
        probe.api.put("load-balancer", path(probe), {singular: tampering})
        eventually(lambda: at_rest(probe))

    def remove(probe):
        probe.api.delete("load-balancer", path(probe))
        eventually(lambda: at_rest(probe))

    return Scenario(
        f"OS::Octavia::{kind}",
        properties,
        around={**SUBNET, **{name: PARTS[name] for name in needs}},
        fetch=lambda probe: probe.api.one("load-balancer", path(probe)),
        tamper=tamper,
        remove=remove,
        is_sampled=False,
        **rest,
    )


SCENARIOS = [
    scenario(
        "LoadBalancer",
        "loadbalancer",
        {"vip_subnet": ref("subnet"), "vip_address": "10.1.0.80"},
        needs=[],
        expect={"vip_address": "10.1.0.80", "provisioning_status": "ACTIVE"},
        updates=[Update({"name": "b", "description": "d"}, "update", {"name": "b", "description": "d"})],
        tampering={"admin_state_up": False},
    ),
    scenario(
        "Listener",
        "listener",
        {**PARTS["listener"]["properties"], "allowed_cidrs": ["192.0.2.0/24"]},
        needs=["balancer"],
        expect={"protocol_port": 80, "allowed_cidrs": ["192.0.2.0/24"]},
        updates=[
            Update(
                {"allowed_cidrs": None, "connection_limit": 9},
                "update",
                {"allowed_cidrs": None, "connection_limit": 9},
            ),
            Update(
                {"protocol": "TCP"},
                "replace",
                {"protocol": "TCP", "protocol_port": 80, "connection_limit": 9},
            ),
        ],
        tampering={"connection_limit": 1},
    ),
    scenario(
        "Pool",
        "pool",
        {**PARTS["pool"]["properties"], "session_persistence": {"type": "APP_COOKIE", "cookie_name": "c"}},
        needs=["balancer", "listener"],
        expect={"session_persistence": {"type": "APP_COOKIE", "cookie_name": "c"}},
        updates=[
            Update({"session_persistence": None}, "update", {"session_persistence": None}),
            Update(
                {"protocol": "PROXY"},
                "replace",
                lambda probe: {"protocol": "PROXY", "listeners": [{"id": probe.ids["listener"]}]},
            ),
        ],
        tampering={"lb_algorithm": "SOURCE_IP"},
    ),
    scenario(
        "PoolMember",
        "member",
        {
            "pool": ref("pool"),
            "address": "10.1.0.9",
            "protocol_port": 80,
            "subnet": ref("subnet"),
            "monitor_port": 81,
        },
        needs=PARTS,
        expect={"address": "10.1.0.9", "weight": 1, "monitor_port": 81},
        updates=[
            Update(
                {"weight": 0, "monitor_port": None, "tags": ["t"]},
                "update",
                {"weight": 0, "monitor_port": None},
            ),
            Update({"address": "10.1.0.10"}, "replace", {"address": "10.1.0.10", "weight": 0}),
        ],
        tampering={"weight": 7},
    ),
    scenario(
        "HealthMonitor",
        "healthmonitor",
        {"pool": ref("pool"), "type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 3, "url_path": "/up"},
        needs=PARTS,
        expect={"type": "HTTP", "url_path": "/up"},
        updates=[
            Update(
                {"url_path": None, "expected_codes": 204, "max_retries_down": 2},
                "update",
                {"url_path": "/", "expected_codes": "204", "max_retries_down": 2},
            ),
            Update({"type": "TCP"}, "replace", {"type": "TCP", "delay": 5}),
        ],
        tampering={"delay": 9},
    ),
]
