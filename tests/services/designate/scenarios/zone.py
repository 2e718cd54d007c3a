from tests.support.scenario import Scenario, Update, at

SCENARIOS = [
    Scenario(
        "OS::Designate::Zone",
        {"name": "{unique}.test.", "email": "a@example.org"},
        fetch=at("dns", "zones"),
        expect={"email": "a@example.org", "ttl": 3600, "status": "ACTIVE"},
        updates=[
            Update({"ttl": 60, "attributes": {"k": "v"}, "description": "x" * 160}, "update", {"ttl": 60}),
            Update({"ttl": None, "attributes": None}, "update", {"ttl": 3600, "attributes": {}}),
            Update({"type": "SECONDARY", "primaries": ["127.0.0.1"]}, "replace", {"masters": ["127.0.0.1"]}),
            Update(
                {"type": None, "primaries": None, "name": "b.{unique}.test."}, "replace", {"type": "PRIMARY"}
            ),
        ],
        tamper=lambda probe: probe.api.call(
            "PATCH", "dns", f"zones/{probe.id}", json={"email": "b@example.org"}
        ),
    )
]
