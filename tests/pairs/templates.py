"""Valid templates over every type. Each area is a function of its genes."""

from dataclasses import dataclass, field

from tests.pairs import policies
from tests.pairs.census import OF_SERVICES
from tests.services.nova.helpers import OTHER_KEY, PUBLIC_KEY
from tests.support.world import attr, ref, resource

PASSER = {"parameters": {"it": {"type": "string"}}, "outputs": {"it": {"value": {"get_param": "it"}}}}
# Ranges are wide, so that an address that Neutron picks is never one that a template names.
RANGES = {"a": ("10.1", "10.2"), "b": ("10.3", "10.4")}


@dataclass
class Draft:
    resources: dict = field(default_factory=dict)  # as they are meant, with plain references
    detours: dict = field(default_factory=dict)  # (resource, the one that it refers to) -> the way there
    leans_on: dict = field(default_factory=dict)  # what a resource needs without naming it

    def add(self, address, kind, /, **properties):
        self.resources[address] = resource(kind, **properties)
        return ref(address)

    def written(self):
        """With references that pass through a nested template, a value or a group."""
        result = {}

        def rewrite(owner, value):
            if isinstance(value, list):
                return [rewrite(owner, item) for item in value]
            if not isinstance(value, dict):
                return value
            way = self.detours.get((owner, value.get("get_resource")))
            if not way:
                return {key: rewrite(owner, item) for key, item in value.items()}
            name, passer = f"{way}_{value['get_resource']}", resource("pass.yaml", it=value)
            if way == "nested":
                result[name] = passer
                return attr(name, "it")
            if way == "value":
                result[name] = resource("Heat::Value", value=value)
                return attr(name, "value")
            result[name] = resource("Heat::ResourceGroup", count=1, resource_def=passer)
            return attr(name, "resource.0.it")

        for address, definition in self.resources.items():
            result[address] = rewrite(address, definition)
        return result

    def needs(self, address):
        return {*mentions(self.resources[address]), *self.leans_on.get(address, ())}


def mentions(value):
    if isinstance(value, dict):
        if "get_resource" in value or "get_attr" in value:
            yield value.get("get_resource") or value["get_attr"][0]
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from mentions(item)


def untouched(before, after):
    """The resources that are written the same in both, as is all that they need."""

    def is_same(address):
        return before.resources.get(address) == after.resources.get(address) and all(
            map(is_same, before.needs(address) | after.needs(address) if address in after.resources else ())
        )

    return [address for address in after.resources if is_same(address)]


def _network(g, d, side, *, details=True):
    """Gives the first two parts of its addresses."""
    net, subnet, prefix = f"net_{side}", f"subnet_{side}", g(f"{side}.range", *RANGES[side])
    own = g.maybe(net, name=["one", "two"], tags=[["x"], ["x", "y"]]) if details else {}
    d.add(net, "Neutron::Net", **own)
    more = g.maybe(subnet, gateway_ip=[f"{prefix}.0.254"])
    if details:
        more |= g.maybe(
            subnet,
            enable_dhcp=[False],
            dns_nameservers=[["192.0.2.1"], ["192.0.2.2", "192.0.2.1"]],
            allocation_pools=[[{"start": f"{prefix}.1.0", "end": f"{prefix}.99.0"}]],
            host_routes=[[{"destination": "192.0.2.0/24", "nexthop": f"{prefix}.0.9"}]],
        )
    d.add(subnet, "Neutron::Subnet", network=ref(net), cidr=f"{prefix}.0.0/16", **more)
    return prefix


def _router(g, d, sides):
    """Gives the sides from which the outside can be reached."""
    if not g("router", True, True, True, False):
        return []
    end = g("gateway", "router", "router", "link", None)
    own = {"external_gateway_info": {"network": "public"}} if end == "router" else {}
    router = d.add("router", "Neutron::Router", **own, **g.maybe("router", name=["edge"], tags=[["x"]]))
    if end == "link":
        d.add("gateway", "Neutron::RouterGateway", router_id=router, network="public")
    joined = [side for side in sides if g(f"interface_{side}", True, True, True, False)]
    for side in joined:
        d.add(f"interface_{side}", "Neutron::RouterInterface", router=router, subnet=ref(f"subnet_{side}"))
    return joined if end else []


def _security_group(g, d):
    inline = []
    for port in (22, 443):
        rule = {"protocol": "tcp", "port_range_min": port, "port_range_max": port}
        rule |= g.maybe(f"rule{port}", remote_ip_prefix=["192.0.2.0/24"])
        end = g(f"rule{port}", "inline", "separate", None)
        if end == "separate":
            d.add(f"rule{port}", "Neutron::SecurityGroupRule", security_group=ref("guard"), **rule)
        inline += [rule] * (end == "inline")
    inline += [{"direction": "egress", "protocol": "udp"}] * g("egress", False, True)
    rules = {"rules": inline} if inline else {}
    return d.add("guard", "Neutron::SecurityGroup", **rules, **g.maybe("guard", description=["web"]))


def _floating_ips(g, d, ends):
    """`ends` has, for each thing that can take an address, the ways to say so."""
    chosen = g.distinct("floating", ("ip1", "ip2"), *ends, "nowhere", "nothing")
    for name, end in chosen.items():
        if end == "nothing":
            continue
        ways = ends.get(end, {})
        way = g(f"{name}.way", *ways) if ways else None
        if way != "itself" and g(f"{name}.old", False, False, True):
            d.add(name, "Nova::FloatingIP", pool="public")
        else:
            own = {"port_id": ways[way]} if way == "itself" else {}
            d.add(name, "Neutron::FloatingIP", floating_network="public", **own)
        if way == "association":
            d.add(
                f"{name}_link", "Neutron::FloatingIPAssociation", floatingip_id=ref(name), port_id=ways[way]
            )
        elif way == "server":
            d.add(f"{name}_link", "Nova::FloatingIPAssociation", floating_ip=ref(name), server_id=ways[way])
        elif way == "entry":
            ways[way]["floating_ip"] = ref(name)


def addresses(g, d):
    prefixes = {side: _network(g, d, side) for side in "ab"}
    routed = _router(g, d, "ab")
    guard = _security_group(g, d)
    is_open = {"a": False, "b": g("net_b.open", False, False, True)}
    if is_open["b"]:
        d.resources["net_b"]["properties"]["port_security_enabled"] = False
    for number in (1, 2):
        if mode := g(f"six{number}", None, "slaac", "dhcpv6-stateless"):
            six = {"ip_version": 6, "ipv6_ra_mode": mode, "ipv6_address_mode": mode}
            cidr = g(f"six{number}.cidr", f"fd00:{number}::/64", f"fd01:{number}::/64")
            subnet = d.add(f"six{number}", "Neutron::Subnet", network=ref("net_a"), cidr=cidr, **six)
            if "router" in d.resources and g(f"six{number}.routed", True, False):
                d.add(f"interface{number}", "Neutron::RouterInterface", router=ref("router"), subnet=subnet)
    if "interface_a" in d.resources and g("route", False, True):
        hop = f"{prefixes['a']}.0.{g('route.hop', 7, 8)}"
        d.add(
            "route", "Neutron::ExtraRoute", router_id=ref("router"), destination="192.0.2.0/24", nexthop=hop
        )
    if g("pool", False, True):
        prefixes_given = g("pool.prefixes", ["10.64.0.0/16"], ["10.64.0.0/16", "10.66.0.0/16"])
        sizes = g.maybe("pool", default_prefixlen=[24], max_prefixlen=[28], default_quota=[512])
        d.add("pool", "Neutron::SubnetPool", prefixes=prefixes_given, **sizes)

    ends = {}
    for name, last in g.distinct("hosts", ("port1", "port2"), 11, 12, 0, None).items():
        side = g(f"{name}.side", "a", "a", "b")
        own = g.maybe(name, name=["p"], admin_state_up=[False], device_owner=["mine"])
        if last is not None:
            entry = (
                {"ip_address": f"{prefixes[side]}.200.{last}"} if last else {"subnet": ref(f"subnet_{side}")}
            )
            own["fixed_ips"] = [entry]
        own |= g.maybe(name, port_security_enabled=[False, True])
        if own.get("port_security_enabled", not is_open[side]):
            own |= g.maybe(
                name, security_groups=[[guard], []], allowed_address_pairs=[[{"ip_address": "192.0.2.9"}]]
            )
        port = d.add(name, "Neutron::Port", network=ref(f"net_{side}"), **own)
        d.leans_on[name] = [f"subnet_{side}"]
        if side in routed:
            ends[name] = {"itself": port, "association": port}
    _floating_ips(g, d, ends)

    if g("trunk", False, True):
        parent, child = (d.add(name, "Neutron::Port", network=ref("net_b")) for name in ("parent", "child"))
        d.leans_on |= {"parent": ["subnet_b"], "child": ["subnet_b"]}
        entries = [[{"port": child, "segmentation_type": "vlan", "segmentation_id": tag}] for tag in (7, 8)]
        d.add("trunk", "Neutron::Trunk", port=parent, **g.maybe("trunk", sub_ports=entries))
    if count := g("spares", 0, 1, 2):
        spare = resource("Neutron::Port", network=ref("net_b"), name="spare%index%")
        d.add("spares", "Heat::ResourceGroup", count=count, resource_def=spare)
        d.leans_on["spares"] = ["subnet_b"]


def _user_data(g, d, name):
    text = g(f"{name}.script", "#!/bin/sh\necho one", "#!/bin/sh\necho two")
    way = g(f"{name}.user_data", None, None, "text", "config", "parts")
    if way in ("config", "parts"):
        text = d.add(f"{name}_script", "Heat::SoftwareConfig", config=text)
    if way == "parts":
        settings = d.add(f"{name}_settings", "Heat::CloudConfig", cloud_config={"timezone": "UTC"})
        text = d.add(f"{name}_parts", "Heat::MultipartMime", parts=[{"config": settings}, {"config": text}])
    return {"user_data": text, "user_data_format": "RAW"} if way else {}


def servers(g, d):
    prefix = _network(g, d, "a", details=False)
    routed = _router(g, d, "a")
    guard = d.add("guard", "Neutron::SecurityGroup")
    key = d.add("key", "Nova::KeyPair", name="{unique}", public_key=g("key", PUBLIC_KEY, OTHER_KEY))
    names = ("web", "db")[: g("servers", 1, 1, 2)]
    hosts, ends = g.distinct("hosts", names, 11, 12), {}
    for name in names:
        own = g.maybe(name, name=[name], metadata=[{"a": "1"}, {"b": "2"}], tags=[["x"]])
        own |= g(f"{name}.key", {}, {}, {"key_name": key}) | _user_data(g, d, name)
        if g(f"{name}.grouped", False, False, False, True):
            policy = g("policy", "soft-anti-affinity", "soft-affinity")
            own["scheduler_hints"] = {"group": d.add("apart", "Nova::ServerGroup", policies=[policy])}
        if g(f"{name}.root", "image", "image", "image", "volume") == "image":
            own["image"] = "cirros"
        else:
            root = {"image": "cirros", "boot_index": 0, "delete_on_termination": True}
            own["block_device_mapping_v2"] = [{**root, "volume_size": g(f"{name}.size", 1, 2)}]
        way = g(f"{name}.nic", "network", "address", "subnet", "port")
        if way == "port":
            nic = {"port": d.add(f"{name}_port", "Neutron::Port", network=ref("net_a"))}
        else:
            nic = {"subnet": ref("subnet_a")} if way == "subnet" else {"network": ref("net_a")}
            nic |= {"fixed_ip": f"{prefix}.200.{hosts[name]}"} if way == "address" else {}
            settings = [{"port_security_enabled": on} for on in (False, True)]
            settings.append({"allowed_address_pairs": [{"ip_address": "192.0.2.9"}]})
            nic |= g.maybe(name, port_extra_properties=settings)
            if nic.get("port_extra_properties") != settings[0]:
                own |= g.maybe(name, security_groups=[[guard]])
        flavor = g(f"{name}.flavor", "m1.tiny", "m1.tiny", "m1.small")
        server = d.add(name, "Nova::Server", flavor=flavor, networks=[nic], **own)
        d.leans_on |= {name: ["subnet_a"], f"{name}_port": ["subnet_a"]}
        if routed:
            by_port = {"itself": nic["port"], "association": nic["port"]} if way == "port" else {}
            ends[name] = {"server": server, "entry": nic, **by_port}
    _floating_ips(g, d, ends)
    if g("volume", False, True):
        own = g.maybe("volume", name=["data"], description=["files"], metadata=[{"a": "1"}, {"b": "2"}])
        volume = d.add("volume", "Cinder::Volume", size=1, **own)
        if holder := g("volume.holder", None, *names):
            d.add("attachment", "Cinder::VolumeAttachment", instance_uuid=ref(holder), volume_id=volume)


def balancers(g, d):
    prefix = _network(g, d, "a", details=False)
    routed = _router(g, d, "a")
    own = g.maybe("balancer", description=["front"]) | {"vip_address": f"{prefix}.200.{g('vip', 5, 5, 6)}"}
    balancer = d.add("balancer", "Octavia::LoadBalancer", vip_subnet=ref("subnet_a"), **own)
    vip = attr("balancer", "vip_port_id")
    _floating_ips(g, d, {"balancer": {"itself": vip, "association": vip}} if routed else {})
    listeners = g.distinct("ports", ("front", "back")[: g("listeners", 1, 2)], 80, 81)
    served = g.distinct("served", ("pool1", "pool2")[: g("pools", 1, 1, 2)], *listeners, "none", "neither")
    for name, port in listeners.items():
        own = g.maybe(name, connection_limit=[9], allowed_cidrs=[["192.0.2.0/24"]])
        d.add(name, "Octavia::Listener", loadbalancer=balancer, protocol="TCP", protocol_port=port, **own)
    for name, listener in served.items():
        end = g(f"{name}.end", "pool", "listener") if listener in listeners else None
        own = {"listener": ref(listener)} if end == "pool" else {"loadbalancer": balancer}
        own |= g.maybe(name, session_persistence=[{"type": "SOURCE_IP"}])
        own["lb_algorithm"] = g(f"{name}.algorithm", "ROUND_ROBIN", "LEAST_CONNECTIONS")
        pool = d.add(name, "Octavia::Pool", protocol=g(f"{name}.protocol", "TCP", "HTTP"), **own)
        if end == "listener":
            d.resources[listener]["properties"]["default_pool"] = pool
        members = (f"{name}_one", f"{name}_two")[: g(f"{name}.members", 1, 0, 2)]
        for member, last in g.distinct(f"{name}.hosts", members, 21, 22).items():
            own = g.maybe(member, weight=[5], monitor_port=[81], tags=[["x"]])
            d.add(
                member, "Octavia::PoolMember", pool=pool, address=f"192.0.2.{last}", protocol_port=80, **own
            )
        if kind := g(f"{name}.monitor", None, "TCP", "HTTP"):
            own = {"delay": 5, "timeout": 3, "max_retries": 2} | g.maybe(name, max_retries_down=[5])
            own |= g.maybe(name, url_path=["/health"]) if kind == "HTTP" else {}
            d.add(f"{name}_monitor", "Octavia::HealthMonitor", pool=pool, type=kind, **own)


def catalog(g, d):
    """What administrators make. Names are unique in the whole cloud, so they are swapped."""

    def named(kind):
        owners = (f"{kind}1", f"{kind}2")[: g(f"{kind}.count", 1, 2, 2, 0)]
        return g.distinct(f"{kind}.names", owners, *(f"{{unique}}-{kind}-{end}" for end in "xy")).items()

    specs = [{"a": "1"}, {"b": "2"}]
    project = d.add("project", "Keystone::Project", name="{unique}-own", **g.maybe("project", tags=[["x"]]))
    for address, name in named("flavor"):
        own = g.maybe(address, extra_specs=specs, disk=[1]) | {"is_public": False}
        own |= g.maybe(address, tenants=[[project]])
        d.add(address, "Nova::Flavor", name=name, ram=g(f"{address}.ram", 64, 128), vcpus=1, **own)
    for address, name in named("aggregate"):
        own = g.maybe(address, metadata=specs, availability_zone=["{unique}-zone"])
        d.add(address, "Nova::HostAggregate", name=name, **own)
    for address, name in named("type"):
        own = g.maybe(address, metadata=specs, description=["fast"], projects=[[project]])
        d.add(address, "Cinder::VolumeType", name=name, is_public=False, **own)
    if limits := g.maybe("quota", cores=[7, 8], instances=[3], floating_ips=[2]):
        d.add("quota", "Nova::Quota", project=project, **limits)
    role = d.add("role", "Keystone::Role", name=g("role", "{unique}-x", "{unique}-y"))
    for address, name in named("user"):
        own = g.maybe(address, email=["a@example.org"], enabled=[False], default_project=[project])
        grants = [{"role": g(f"{address}.role", role, "member"), "project": project}]
        end = g(f"{address}.end", "user", "assignment", None)
        user = d.add(
            address, "Keystone::User", name=name, **own, **({"roles": grants} if end == "user" else {})
        )
        if end == "assignment":
            d.add(f"{address}_roles", "Keystone::UserRoleAssignment", user=user, roles=grants)
    for address, name in named("share_type"):
        own = g.maybe(address, extra_specs=specs, snapshot_support=[False])
        own["driver_handles_share_servers"] = g(f"{address}.servers", False, True)
        d.add(address, "Manila::ShareType", name=name, is_public=False, **own)
    for kind, key, *settings in (
        ("Flavor", "flavor", "{}", '{"loadbalancer_topology": "SINGLE"}'),
        ("AvailabilityZone", "availability_zone", "{}", '{"compute_zone": "nova"}'),
    ):
        data = {f"{key}_data": g(f"{kind}.data", *settings)}
        profile = d.add(f"{key}_profile", f"Octavia::{kind}Profile", name="{unique}-profile", **data)
        for address, name in named(f"balancer_{key}"):
            own = {f"{key}_profile": profile} | g.maybe(address, enabled=[False])
            d.add(address, f"Octavia::{kind}", name=name, **own)
    if g("provider", False, True):
        d.add("provider", "Neutron::ProviderNet", network_type="vxlan", shared=False)
    OF_SERVICES["neutron"].draw_as_admin(g, d)


def storage(g, d):
    if kind := g("image", "Glance::WebImage", "Glance::Image", None):
        own = g.maybe(
            "image",
            min_ram=[64],
            tags=[["x"]],
            os_distro=["debian"],
            extra_properties=[{"a": "1"}, {"b": "2"}],
        )
        own |= g.maybe("image", visibility=["shared"], active=[False]) if kind.endswith("WebImage") else {}
        source = g("image.source", "one.raw", "two.raw")
        d.add(
            "image", kind, name="{unique}", location=source, disk_format="raw", container_format="bare", **own
        )
    for address, name in g.distinct("boxes", ("box1", "box2")[: g("box.count", 1, 2)], "x", "y").items():
        headers = {"X-Container-Read": [".r:*"], "X-Container-Meta": [{"A": "1"}, {"B": "2"}]}
        d.add(address, "Swift::Container", name=name, **g.maybe(address, **headers))
    if g("volume", True, False):
        d.add(
            "volume", "Cinder::Volume", size=1, **g.maybe("volume", read_only=[True], metadata=[{"a": "1"}])
        )
    if g("secret", False, True):
        d.add("secret", "Heat::RandomString", **g.maybe("secret", length=[8], salt=["x"]))
    if g("handle", False, True):
        d.add("handle", "Heat::SwiftSignalHandle")


AREAS = {
    "addresses": addresses,
    "servers": servers,
    "balancers": balancers,
    "catalog": catalog,
    "policies": policies.draw,
    "storage": storage,
    **{name: module.draw for name, module in OF_SERVICES.items()},
}


def drafter(area):
    def make(g):
        draft = Draft()
        AREAS[area](g, draft)
        for address, definition in draft.resources.items():
            for other in mentions(definition):
                way = g(f"{address}>{other}", *[None] * 12, "nested", "value", "group")
                draft.detours |= {(address, other): way} if way else {}
        return draft

    return make
