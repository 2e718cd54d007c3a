"""The pairs' area for quotas, QoS, sharing and the catalog. Only administrators make these."""

from tests.support.world import ref

RULES = {"BandwidthLimit": "max_kbps", "MinimumBandwidth": "min_kbps", "MinimumPacketRate": "min_kpps"}


def draw(g, d):
    project = d.add("project", "Keystone::Project", name="{unique}-own")
    for service, key in (("Neutron", "router"), ("Cinder", "volumes"), ("Octavia", "pool")):
        if limits := g.maybe(service, **{key: [3, 4]}):
            d.add(f"{service}_quota", f"{service}::Quota", project=project, **limits)
    _neutron(g, d, project)
    _cinder(g, d)
    _keystone(g, d, project)


def _neutron(g, d, project):
    policies = [
        d.add(name, "Neutron::QoSPolicy", **g.maybe(name, description=["slow"])) for name in ("qos1", "qos2")
    ]
    for kind, key in RULES.items():
        if rate := g(kind, None, 1, 2):
            own = {key: rate * (100 if key == "max_kbps" else 10), **g.maybe(kind, direction=["ingress"])}
            d.add(kind, f"Neutron::QoS{kind}Rule", policy=g(f"{kind}.policy", *policies), **own)
    if mark := g("mark", None, 8, 10):
        d.add("mark", "Neutron::QoSDscpMarkingRule", policy=g("mark.policy", *policies), dscp_mark=mark)
    net = d.add("net", "Neutron::Net")
    if shared := g("rbac", None, ("network", net), ("qos_policy", policies[0])):
        own = {"object_type": shared[0], "object_id": shared[1], "action": "access_as_shared"}
        d.add("rbac", "Neutron::RBACPolicy", target_tenant=g("rbac.target", project, "{unique}"), **own)


def _cinder(g, d):
    types = [
        d.add(name, "Cinder::VolumeType", name=f"{{unique}}-{name}", is_public=False) for name in ("t1", "t2")
    ]
    specs = g("specs", {"a": "1"}, {"b": "2", "consumer": "both"})
    d.add("specs", "Cinder::QoSSpecs", name=g("specs.name", "{unique}-x", "{unique}-y"), specs=specs)
    if having := g("associated", None, types[:1], types[1:], types):
        d.add("association", "Cinder::QoSAssociation", qos_specs=ref("specs"), volume_types=having)
    if encrypted := g("encrypted", None, *types):
        own = g.maybe("encryption", key_size=[256], cipher=["aes-xts-plain64"], control_location=["back-end"])
        d.add("encryption", "Cinder::EncryptedVolumeType", volume_type=encrypted, provider="luks", **own)


def _keystone(g, d, project):
    domain = d.add("domain", "Keystone::Domain", name=g("domain", "{unique}-x", "{unique}-y"))
    end, roles = g("group.end", "group", "assignment", None), [{"role": "reader", "project": project}]
    own = g.maybe("group", domain=[domain]) | ({"roles": roles} if end == "group" else {})
    group = d.add("group", "Keystone::Group", name="{unique}-group", **own)
    if end == "assignment":
        d.add("group_roles", "Keystone::GroupRoleAssignment", group=group, roles=roles)
    region = d.add(
        "region", "Keystone::Region", id="{unique}-region", **g.maybe("region", description=["far"])
    )
    service = d.add("service", "Keystone::Service", name="{unique}-service", type="example", enabled=False)
    if interface := g("endpoint", "public", "admin", None):
        own = {"name": "{unique}-end", "url": "http://127.0.0.1:1", **g.maybe("endpoint", region=[region])}
        d.add("endpoint", "Keystone::Endpoint", service=service, interface=interface, **own)


def objects(api, unique, found):
    """Adds to what the catalog's census has `found`."""

    def own(service, path, key="name"):
        return [item for item in api.list(service, path) if (item.get(key) or "").startswith(f"{unique}-")]

    for project in found["projects"]:
        for service, path, key in (
            ("volume", "os-quota-sets", "volumes"),
            ("load-balancer", "lbaas/quotas", "pool"),
        ):
            project[service] = api.one(service, f"{path}/{project['id']}")[key]
    for kind in found["volume types"]:
        encryption = api.get("volume", f"types/{kind['id']}/encryption")
        kind["encryption"] = [
            (key, encryption.get(key)) for key in ("cipher", "key_size", "control_location")
        ]
    found |= {kind: own("identity", kind) for kind in ("domains", "groups", "services", "endpoints")}
    found |= {"regions": own("identity", "regions", "id"), "QoS specs": own("volume", "qos-specs")}
    for group in found["groups"]:
        group["grants"] = api.list("identity", "role_assignments", **{"group.id": group["id"]})
    return found | {
        path: api.list("network", path, project_id=api.project_id)
        for path in ("qos/policies", "rbac-policies")
    }
