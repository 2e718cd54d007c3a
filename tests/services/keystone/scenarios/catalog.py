"""Services are disabled, so that they stay out of the catalogs of the tests that run meanwhile."""

from tests.services.keystone.scenarios.directory import patch
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

SERVICE = {"type": "{unique}", "enabled": False}
SCENARIOS = [
    Scenario(
        "OS::Keystone::Region",
        {"id": "{unique}", "description": "ours"},
        around={"parent": resource("Keystone::Region")},
        fetch=at("identity", "regions"),
        expect={"parent_region_id": None},
        updates=[
            Update(
                {"parent_region": ref("parent")},
                "update",
                lambda probe: {"parent_region_id": probe.ids["parent"]},
            ),
            Update({"parent_region": None}, "update", {"parent_region_id": None}),
        ],
        tamper=patch("region", description="other"),
        admin=True,
    ),
    Scenario(
        "OS::Keystone::Service",
        SERVICE,
        fetch=at("identity", "services"),
        expect={"enabled": False},
        updates=[Update({"type": "example", "description": "ours"}, "update", {"type": "example"})],
        tamper=patch("service", name="other"),
        admin=True,
    ),
    Scenario(
        "OS::Keystone::Endpoint",
        {
            "service": ref("service"),
            "interface": "public",
            "url": "http://127.0.0.1:1",
            "region": "RegionOne",
        },
        around={"service": resource("Keystone::Service", **SERVICE)},
        fetch=at("identity", "endpoints"),
        expect={"region_id": "RegionOne", "enabled": True},
        updates=[
            Update(
                {"interface": "admin", "url": "http://127.0.0.1:2"},
                "update",
                {"interface": "admin", "url": "http://127.0.0.1:2"},
            ),
            Update({"region": None}, "replace", {"region_id": None}),
        ],
        tamper=patch("endpoint", enabled=False),
        admin=True,
    ),
]
