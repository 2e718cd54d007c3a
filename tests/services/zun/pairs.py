def draw(g, d):
    networks = {name: d.add(name, "Neutron::Net") for name in ("front", "back")}
    for number, name in enumerate(networks, 1):
        d.add(f"{name}_subnet", "Neutron::Subnet", network=networks[name], cidr=f"10.{number}.0.0/16")
    for address in ("one", "two")[: g("containers", 1, 2)]:
        joined = g(f"{address}.networks", ("front",), ("back",), ("front", "back"))
        d.add(
            address,
            "Zun::Container",
            image=g(f"{address}.image", "nginx:1.29", "redis:8"),
            memory=g(f"{address}.memory", 256, 512),
            environment=g(f"{address}.environment", {"A": "1"}, {"B": "2"}),
            networks=[{"network": networks[name]} for name in joined],
            **g.maybe(address, name=["twin"]),
        )


def objects(api):
    """Its ports tell its addresses, and its host name is chosen by chance."""
    return {
        "app containers": [
            {**body, "id": body["uuid"], "hostname": None} for body in api.list("zun", "containers")
        ]
    }
