from tests.support.world import ref


def draw(g, d):
    """L7 policies. The area `balancers` has the other parts."""
    d.add("net", "Neutron::Net")
    subnet = d.add("subnet", "Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/16")
    balancer = d.add("balancer", "Octavia::LoadBalancer", vip_subnet=subnet, vip_address="10.1.200.5")
    port, protocol = g("port", 80, 80, 81), g("protocol", "HTTP", "PROXY")
    front = d.add("front", "Octavia::Listener", loadbalancer=balancer, protocol="HTTP", protocol_port=port)
    pool = d.add(
        "pool", "Octavia::Pool", loadbalancer=balancer, protocol=protocol, lb_algorithm="ROUND_ROBIN"
    )
    actions = {
        "REJECT": {},
        "REDIRECT_TO_POOL": {"redirect_pool": pool},
        "REDIRECT_TO_URL": {"redirect_url": "https://192.0.2.1/"},
    }
    policies = [name for name in ("a", "b", "c") if g(name, True, True, False)]
    for name, position in g.distinct("positions", policies, 1, 2, 30).items():
        action = g(f"{name}.action", *actions)
        policy = d.add(
            name, "Octavia::L7Policy", listener=front, position=position, action=action, **actions[action]
        )
        if test := g(f"{name}.rule", None, {"type": "PATH"}, {"type": "COOKIE", "key": "k"}):
            own = test | g.maybe(f"{name}.rule", invert=[True])
            d.add(
                f"{name}_rule", "Octavia::L7Rule", l7policy=policy, compare_type="EQUAL_TO", value="x", **own
            )


def objects(api):
    policies = api.list("load-balancer", "lbaas/l7policies", project_id=api.project_id)
    paths = [f"lbaas/l7policies/{policy['id']}/rules" for policy in policies]
    return {
        "l7policies": policies,
        "l7rules": [rule for path in paths for rule in api.list("load-balancer", path)],
    }
