from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

SINGLE, DOUBLE = (f'{{"loadbalancer_topology": "{name}"}}' for name in ("SINGLE", "ACTIVE_STANDBY"))
ANYWHERE, IN_NOVA = "{}", '{"compute_zone": "nova"}'


def scenario(kind, key, properties, tampering, **rest):
    path = f"lbaas/{kind.lower()}s"
    return Scenario(
        f"OS::Octavia::{kind}",
        properties,
        fetch=at("load-balancer", path),
        tamper=lambda probe: probe.api.put("load-balancer", f"{path}/{probe.id}", {key: tampering}),
        admin=True,
        is_sampled=kind == "Flavor",
        **rest,
    )


def profile(kind, key, field, first, second):
    updates = [Update({field: second, "name": "{unique}"}, "update", {field: second})]
    expect = {field: first, "provider_name": "amphora"}
    return scenario(kind, key, {field: first}, {field: first}, expect=expect, updates=updates)


def offer(kind, key, data):
    def made_from(address):
        return lambda probe: {f"{key}_profile_id": probe.ids[address]}

    return scenario(
        kind,
        key,
        {"name": "{unique}", f"{key}_profile": ref("one")},
        {"enabled": True},
        around=dict.fromkeys(("one", "two"), resource(f"Octavia::{kind}Profile", **{f"{key}_data": data})),
        expect=made_from("one"),
        updates=[
            Update({"enabled": False, "description": "old"}, "update", {"enabled": False}),
            Update({f"{key}_profile": ref("two")}, "replace", made_from("two")),
        ],
    )


SCENARIOS = [
    offer("Flavor", "flavor", SINGLE),
    offer("AvailabilityZone", "availability_zone", ANYWHERE),
    profile("FlavorProfile", "flavorprofile", "flavor_data", SINGLE, DOUBLE),
    profile(
        "AvailabilityZoneProfile", "availability_zone_profile", "availability_zone_data", ANYWHERE, IN_NOVA
    ),
]
