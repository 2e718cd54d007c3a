"""The fewest REST calls that do each job, with no template, plan or state: the practical limit."""

import time
from concurrent.futures import ThreadPoolExecutor

from bench.workloads import CIDR, MONITOR, PUBLIC_KEY, SLOW_BUILD, labels

SUFFIXES = {"compute": "", "network": "/v2.0", "image": "/v2", "load-balancer": "/v2/lbaas"}


def each(work, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(work, items))


def together(*jobs):
    return each(lambda job: job(), jobs)


def wait_until(is_done):
    deadline = time.monotonic() + 900
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError("the cloud did not settle")
        time.sleep(0.5)


class Rest:
    def __init__(self, cloud):
        self.session, self.roots = cloud.get_session(), {}
        catalog = self.session.auth.get_access(self.session).service_catalog
        for service, suffix in SUFFIXES.items():
            root = catalog.url_for(service_type=service, interface="public").rstrip("/")
            self.roots[service] = root.removesuffix(suffix) + suffix

    def __call__(self, service, method, path, body=None):
        headers = {"OpenStack-API-Version": "compute 2.61"} if service == "compute" else {}
        reply = self.session.request(self.roots[service] + path, method, json=body, headers=headers)
        return reply.json() if reply.content.startswith(b"{") else None

    def create(self, kind, **body):
        return self("network", "POST", f"/{kind.replace('_', '-')}s", {kind: body})[kind]["id"]


class Catalog:
    def __init__(self, prefix, size):
        self.flavors = [f"{prefix}-f{i}" for i in range(size)]
        self.keys = [f"{prefix}-k{i}" for i in range(size // 3)]

    def create(self, rest):
        def flavor(i):
            name = self.flavors[i]
            rest(
                "compute",
                "POST",
                "/flavors",
                {"flavor": {"id": name, "name": name, "vcpus": 1, "ram": 256 + i, "disk": 1}},
            )
            rest("compute", "POST", f"/flavors/{name}/os-extra_specs", {"extra_specs": labels(i, 0)})

        each(flavor, range(len(self.flavors)))
        each(
            lambda name: rest(
                "compute", "POST", "/os-keypairs", {"keypair": {"name": name, "public_key": PUBLIC_KEY}}
            ),
            self.keys,
        )

    def read(self, rest):
        each(lambda path: rest("compute", "GET", path), ["/flavors/detail", "/os-keypairs"])

    def change(self, rest):
        self.read(rest)
        rest("compute", "POST", f"/flavors/{self.flavors[0]}/os-extra_specs", {"extra_specs": labels(0, 1)})

    def destroy(self, rest):
        paths = [f"/flavors/{n}" for n in self.flavors] + [f"/os-keypairs/{n}" for n in self.keys]
        each(lambda path: rest("compute", "DELETE", path), paths)


class Fleet:
    def __init__(self, prefix, size):
        self.prefix, self.size = prefix, size

    def wait_until_none(self, rest, query=""):
        wait_until(
            lambda: not rest("compute", "GET", f"/servers?name={self.prefix}&limit=1{query}")["servers"]
        )

    def create(self, rest):
        name = self.prefix
        public = rest("network", "GET", "/networks?name=public")["networks"][0]["id"]
        image = rest("image", "GET", "/images?name=cirros")["images"][0]["id"]
        flavor = next(
            f["id"] for f in rest("compute", "GET", "/flavors")["flavors"] if f["name"] == "m1.tiny"
        )
        rest("compute", "POST", "/os-keypairs", {"keypair": {"name": name, "public_key": PUBLIC_KEY}})
        self.net = rest.create("network", name=name)
        self.subnet = rest.create("subnet", name=name, network_id=self.net, cidr=CIDR, ip_version=4)
        self.router = rest.create("router", name=name, external_gateway_info={"network_id": public})
        rest("network", "PUT", f"/routers/{self.router}/add_router_interface", {"subnet_id": self.subnet})
        self.group = rest.create("security_group", name=name)
        rest.create(
            "security_group_rule",
            security_group_id=self.group,
            direction="ingress",
            protocol="tcp",
            port_range_min=22,
            port_range_max=22,
        )
        ports = [
            {"name": f"{name}-p{i}", "network_id": self.net, "security_groups": [self.group]}
            for i in range(self.size)
        ]
        self.ports = [p["id"] for p in rest("network", "POST", "/ports", {"ports": ports})["ports"]]
        self.servers = each(
            lambda i: rest(
                "compute",
                "POST",
                "/servers",
                {
                    "server": {
                        "name": f"{name}-s{i}",
                        "imageRef": image,
                        "flavorRef": flavor,
                        "key_name": name,
                        "networks": [{"port": self.ports[i]}],
                        "metadata": labels(i, 0),
                    }
                },
            )["server"]["id"],
            range(self.size),
        )
        self.wait_until_none(rest, "&status=BUILD")

    def read(self, rest):
        lists = [
            ("network", f"/{kind}") for kind in ("networks", "subnets", "routers", "security-groups", "ports")
        ]
        lists += [("compute", "/servers/detail"), ("compute", "/os-keypairs")]
        each(lambda item: rest(item[0], "GET", item[1]), lists)

    def change(self, rest):
        self.read(rest)
        rest("compute", "POST", f"/servers/{self.servers[0]}/metadata", {"metadata": labels(0, 1)})

    def destroy(self, rest):
        each(lambda id: rest("compute", "DELETE", f"/servers/{id}"), self.servers)
        self.wait_until_none(rest)
        each(lambda id: rest("network", "DELETE", f"/ports/{id}"), self.ports)
        rest("network", "PUT", f"/routers/{self.router}/remove_router_interface", {"subnet_id": self.subnet})
        for path in (f"/routers/{self.router}", f"/networks/{self.net}", f"/security-groups/{self.group}"):
            rest("network", "DELETE", path)
        rest("compute", "DELETE", f"/os-keypairs/{self.prefix}")


class Web(Fleet):
    """It makes the balancer with all its parts in one request, adds all members in another, and deletes it whole."""

    def balancers(self, rest):
        return rest("load-balancer", "GET", f"/loadbalancers?name={self.prefix}")["loadbalancers"]

    def wait_for_balancer(self, rest):
        wait_until(lambda: self.balancers(rest)[0]["provisioning_status"] == "ACTIVE")

    def create(self, rest):
        name = self.prefix
        images, flavors, self.net = together(
            lambda: rest("image", "GET", "/images?name=cirros")["images"],
            lambda: rest("compute", "GET", "/flavors")["flavors"],
            lambda: rest.create("network", name=name),
        )
        subnet = rest.create("subnet", name=name, network_id=self.net, cidr=CIDR, ip_version=4)
        disk = {"source_type": "image", "uuid": images[0]["id"], "destination_type": "volume"}
        server = {
            "flavorRef": next(flavor["id"] for flavor in flavors if flavor["name"] == "m1.tiny"),
            "networks": [{"uuid": self.net}],
            "block_device_mapping_v2": [
                disk | {"volume_size": 1, "boot_index": 0, "delete_on_termination": True}
            ],
        }

        def boot(i):
            own = {"name": f"{name}-s{i}", "metadata": labels(i, 0) | SLOW_BUILD}
            return rest("compute", "POST", "/servers", {"server": server | own})["server"]["id"]

        def make_servers():
            self.servers = each(boot, range(self.size))
            self.wait_until_none(rest, "&status=BUILD")
            return rest("compute", "GET", f"/servers/detail?name={name}")["servers"]

        def make_balancer():
            pool = {"name": name, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN", "healthmonitor": MONITOR}
            listener = {"protocol": "HTTP", "protocol_port": 80, "default_pool": pool}
            body = {"name": name, "vip_subnet_id": subnet, "listeners": [listener]}
            made = rest("load-balancer", "POST", "/loadbalancers", {"loadbalancer": body})["loadbalancer"]
            self.wait_for_balancer(rest)
            return made["id"], made["pools"][0]["id"]

        servers, (self.balancer, self.pool) = together(make_servers, make_balancer)
        members = [{"address": made["addresses"][name][0]["addr"], "protocol_port": 80} for made in servers]
        rest("load-balancer", "PUT", f"/pools/{self.pool}/members", {"members": members})
        self.wait_for_balancer(rest)

    def read(self, rest):
        parts = ("loadbalancers", "listeners", "pools", "healthmonitors", f"pools/{self.pool}/members")
        lists = [("network", "/networks"), ("network", "/subnets"), ("compute", "/servers/detail")]
        lists += [("load-balancer", f"/{part}") for part in parts]
        each(lambda item: rest(item[0], "GET", item[1]), lists)

    def destroy(self, rest):
        def delete_servers():
            each(lambda id: rest("compute", "DELETE", f"/servers/{id}"), self.servers)
            self.wait_until_none(rest)

        def delete_balancer():
            rest("load-balancer", "DELETE", f"/loadbalancers/{self.balancer}?cascade=true")
            wait_until(lambda: not self.balancers(rest))

        together(delete_servers, delete_balancer)
        rest("network", "DELETE", f"/networks/{self.net}")


JOBS = {"fleet": Fleet, "catalog": Catalog, "web": Web}
