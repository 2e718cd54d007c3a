from tests.services.neutron.helpers import SUBNET
from tests.services.octavia.scenarios.balancer import PARTS, at_rest
from tests.support.api import eventually
from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource

REJECTING = {"listener": ref("listener"), "action": "REJECT"}


def scenario(kind, key, path, properties, *, tampering, **rest):
    def change(method, probe, **options):
        probe.api.call(method, "load-balancer", path.format_map(probe.ids), **options)
        eventually(lambda: at_rest(probe))

    return Scenario(
        f"OS::Octavia::{kind}",
        properties,
        fetch=lambda probe: probe.api.one("load-balancer", path.format_map(probe.ids)),
        tamper=lambda probe: change("PUT", probe, json={key: tampering}),
        remove=lambda probe: change("DELETE", probe),
        is_sampled=False,
        **rest,
    )


SCENARIOS = [
    scenario(
        "L7Policy",
        "l7policy",
        "lbaas/l7policies/{it}",
        {**REJECTING, "position": 5},
        around={**SUBNET, **PARTS},
        expect={"action": "REJECT", "position": 1, "provisioning_status": "ACTIVE"},
        updates=[
            Update(
                {"action": "REDIRECT_TO_URL", "redirect_url": "https://192.0.2.1/"},
                "update",
                {"redirect_url": "https://192.0.2.1/"},
            ),
            Update(
                {"action": "REDIRECT_TO_POOL", "redirect_url": None, "redirect_pool": ref("pool")},
                "update",
                lambda probe: {"redirect_url": None, "redirect_pool_id": probe.ids["pool"]},
            ),
        ],
        tampering={"action": "REJECT"},
    ),
    scenario(
        "L7Rule",
        "rule",
        "lbaas/l7policies/{policy}/rules/{it}",
        {"l7policy": ref("policy"), "type": "HEADER", "key": "X-A", "compare_type": "EQUAL_TO", "value": "a"},
        around={
            **SUBNET,
            **{name: PARTS[name] for name in ("balancer", "listener")},
            "policy": resource("Octavia::L7Policy", **REJECTING),
        },
        expect={"type": "HEADER", "key": "X-A", "value": "a", "invert": False},
        updates=[
            Update(
                {"type": "PATH", "key": None, "value": "/api", "invert": True},
                "update",
                {"type": "PATH", "key": None, "value": "/api", "invert": True},
            )
        ],
        tampering={"value": "/"},
    ),
]
