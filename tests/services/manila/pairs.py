from tests.services.manila.helpers import access, rule, services_of
from tests.support.world import ref


def draw(g, d):
    own = {}
    if g("served", True, False):
        d.add("net", "Neutron::Net")
        subnet = d.add(
            "subnet", "Neutron::Subnet", network=ref("net"), cidr=g("cidr", "10.1.0.0/16", "10.2.0.0/16")
        )
        network = d.add(
            "storage", "Manila::ShareNetwork", neutron_subnet=subnet, **g.maybe("storage", name=["s"])
        )
        own = {"share_network": network, "share_type": "networked"}
    # Share networks in use cannot change their security services, so this one has no shares.
    kind = g("directory", "ldap", "kerberos")
    directory = d.add(
        "directory", "Manila::SecurityService", type=kind, **g.maybe("directory", user=["a", "b"])
    )
    d.add(
        "spare",
        "Manila::ShareNetwork",
        **g.maybe("spare", security_services=[[directory]], description=["d"]),
    )
    rules = [[rule("192.0.2.1")], [rule("192.0.2.1", "ro"), rule("192.0.2.0/24")]]
    for address in ("one", "two")[: g("shares", 1, 2)]:
        more = g.maybe(address, name=["twin"], metadata=[{"a": "1"}, {"b": "2"}], access_rules=rules)
        d.add(
            f"{address}_served" if own else address,
            "Manila::Share",
            share_protocol="NFS",
            size=1,
            **own,
            **more,
        )


def objects(api):
    found = {
        kind: api.list("manila", f"{kind}/detail")
        for kind in ("shares", "share-networks", "security-services")
    }
    for share in found["shares"]:
        share["access"] = access(api, share["id"])
    for network in found["share-networks"]:
        network["services"] = services_of(api, network["id"])
    return found
