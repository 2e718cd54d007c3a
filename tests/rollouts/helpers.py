"""A group behind a balancer, and what Octavia and Nova say of it meanwhile."""

import threading
import time
from contextlib import contextmanager

from hotplate.sandbox.transport import Adapter
from tests.services.neutron.helpers import SUBNET, balanced
from tests.services.nova.helpers import server, servers
from tests.support.world import attr, ref, resource

MONITOR = resource(
    "Octavia::HealthMonitor",
    pool=ref("pool"),
    type="TCP",
    delay=1,
    timeout=1,
    max_retries=1,
    max_retries_down=1,
)
BALANCED = {**SUBNET, **balanced(), "monitor": MONITOR}
PARAMETERS = {name: {"type": "string"} for name in ("version", "net", "pool", "health")}


def param(name):
    return {"get_param": name}


def guest(version, net, health, policy):
    return server(
        networks=[{"network": net}],
        user_data_format="RAW",
        user_data=version,
        user_data_update_policy=policy,
        metadata={"sandbox": health},
    )


def place(pool, address):
    return resource("Octavia::PoolMember", pool=pool, address=address, protocol_port=80)


def web(
    world,
    version,
    *,
    where="inside",
    policy="REBUILD",
    health="up",
    count=3,
    kind="Resource",
    more=None,
    **rolling,
):
    """`where` the pool members are declared. `more` are further resources of a member."""
    values = {"version": version, "net": ref("net"), "pool": ref("pool"), "health": health}
    own = {"server": guest(param("version"), param("net"), param("health"), policy)}
    if where == "inside":
        own["place"] = place(param("pool"), attr("server", "first_address"))
    outputs = {"ip": {"value": attr("server", "first_address")}}
    world.template({**own, **(more or {})}, "member.yaml", parameters=PARAMETERS, outputs=outputs)
    member = resource("member.yaml", **values)
    if kind == "Resource":
        group = resource("Heat::ResourceGroup", count=count, resource_def=member)
        group["update_policy"] = {} if rolling.pop("unpaced", None) else {"rolling_update": rolling}
    else:
        sizes = {"min_size": count, "max_size": count}
        group = resource("Heat::AutoScalingGroup", **sizes, resource=member, rolling_updates=rolling)
    resources = {**BALANCED, "web": {**group, "depends_on": ["subnet", "monitor"]}}
    if where == "outside":
        resources |= {f"m{at}": place(ref("pool"), attr("web", f"resource.{at}.ip")) for at in range(count)}
    elif where == "in a group":
        parameters = {
            "ips": {"type": "comma_delimited_list"},
            "at": {"type": "number"},
            "pool": {"type": "string"},
        }
        one = place(param("pool"), {"get_param": ["ips", param("at")]})
        world.template({"place": one}, "place.yaml", parameters=parameters)
        ips = attr("web", "ip") if kind == "Resource" else attr("web", "outputs_list", "ip")
        definition = resource("place.yaml", ips=ips, at="%index%", pool=ref("pool"))
        resources["places"] = resource("Heat::ResourceGroup", count=count, resource_def=definition)
    return world.template(resources)


def pool_members(world):
    [pool] = world.api.list("load-balancer", "lbaas/pools")
    return world.api.list("load-balancer", f"lbaas/pools/{pool['id']}/members")


def serving(world):
    return sum(
        each["admin_state_up"] and each["operating_status"] == "ONLINE" for each in pool_members(world)
    )


def versions(world):
    """The user data of each server, sorted."""
    import base64

    bodies = world.admin.list("compute", "servers/detail")
    return sorted(base64.b64decode(body["OS-EXT-SRV-ATTR:user_data"]).decode() for body in bodies)


def sample(world):
    """How many members Octavia has up on a running server, and how many it would send to one that is not."""
    [pool] = world.api.list("load-balancer", "lbaas/pools")
    path = f"lbaas/pools/{pool['id']}/members"
    while True:
        before, bodies, members = (world.api.list("load-balancer", path), servers(world), pool_members(world))
        if [m["admin_state_up"] for m in before] == [m["admin_state_up"] for m in members]:
            break
    active = {
        entry["addr"]
        for b in bodies
        if b["status"] == "ACTIVE"
        for each in b["addresses"].values()
        for entry in each
    }
    enabled = [member for member in members if member["admin_state_up"]]
    up = [
        member for member in enabled if member["operating_status"] == "ONLINE" and member["address"] in active
    ]
    return len(up), sum(member["address"] not in active for member in enabled)


@contextmanager
def watching(world):
    """Gives the samples: on the sandbox one after every write, and on the lab one every second."""
    samples, stop, send = [], threading.Event(), Adapter.send

    def sending(itself, request, **options):
        reply = send(itself, request, **options)
        if request.method != "GET" and "/identity" not in request.url and itself is not world._adapter:
            samples.append(sample(world))
        return reply

    def poll():
        while not stop.is_set():
            samples.append(sample(world))
            time.sleep(1)

    thread = threading.Thread(target=poll if world.real else None)
    Adapter.send = sending
    thread.start()
    try:
        yield samples
    finally:
        Adapter.send = send
        stop.set()
        thread.join()


def least_serving(samples):
    assert samples and not any(astray for _, astray in samples), "a member went down inside its pool"
    return min(up for up, _ in samples)


def batches(plan):
    return [[member.rpartition("/")[2] for member in batch.members] for batch in plan.batches]
