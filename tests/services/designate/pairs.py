from tests.services.neutron import helpers
from tests.support.world import ref


def draw(g, d):
    zones = g.distinct("zones", ("zone1", "zone2")[: g("zone.count", 1, 2)], "a.", "b.", "c.")
    for address, prefix in zones.items():
        own = g.maybe(address, ttl=[60], description=["ours"], attributes=[{"k": "v"}])
        d.add(address, "Designate::Zone", name=f"{prefix}{{unique}}.test.", email="a@example.org", **own)
    for address, name in g.distinct(
        "names", ("set1", "set2")[: g("set.count", 2, 1, 0)], "www", "mail"
    ).items():
        kind, records = g(
            f"{address}.type", ("A", ["192.0.2.1"]), ("A", ["192.0.2.2"]), ("CNAME", ["example.org."])
        )
        zone = ref(g(f"{address}.zone", *zones))
        d.add(
            address,
            "Designate::RecordSet",
            zone=zone,
            name=name,
            type=kind,
            records=records,
            **g.maybe(address, ttl=[9]),
        )
    if end := g("pointer", None, "ip1", "ip2"):
        address = d.add(end, "Neutron::FloatingIP", floating_network="public")
        name = g("pointer.name", "a.example.org.", "b.example.org.")
        more = g.maybe("pointer", ttl=[60], description=["ours"])
        d.resources["pointer"] = helpers.own(
            "Designate::PTRRecord", floating_ip=address, ptrdname=name, **more
        )


def objects(api):
    zones = api.list("dns", "zones")
    sets = [each for zone in zones for each in api.list("dns", f"zones/{zone['id']}/recordsets")]
    found = {"zones": zones, "record sets": [each for each in sets if each["type"] not in ("SOA", "NS")]}
    found["PTR records"] = [each for each in api.list("dns", "reverse/floatingips") if each["ptrdname"]]
    passing = dict.fromkeys(("serial", "version", "status", "action"))
    return {kind: [body | passing for body in bodies] for kind, bodies in found.items()}
