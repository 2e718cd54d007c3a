from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource


def path(probe):
    return f"zones/{probe.ids['zone']}/recordsets/{probe.id}"


SCENARIO = Scenario(
    "OS::Designate::RecordSet",
    {"zone": ref("zone"), "name": "www", "type": "A", "records": ["192.0.2.9", "192.0.2.1"]},
    around={"zone": resource("Designate::Zone", name="{unique}.test.", email="a@example.org")},
    fetch=lambda probe: probe.api.one("dns", path(probe)),
    expect=lambda probe: {"name": f"www.{probe.world.unique}.test.", "status": "ACTIVE"},
    updates=[
        Update({"records": ["192.0.2.2"], "ttl": 60}, "update", {"records": ["192.0.2.2"], "ttl": 60}),
        Update({"name": "WWW.{unique}.test.", "ttl": None}, "update", {"ttl": None}),
        Update({"type": "CNAME", "name": "www", "records": ["example.org."]}, "replace", {"type": "CNAME"}),
        Update({"name": None, "type": "TXT", "records": ['"a b"']}, "replace", {"records": ['"a b"']}),
    ],
    tamper=lambda probe: probe.api.put("dns", path(probe), {"records": ["other"]}),
    remove=lambda probe: probe.api.delete("dns", path(probe)),
)
