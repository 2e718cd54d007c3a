"""What a template only refers to. A part comes with all that it has to be part of."""

from hotplate.sandbox import work
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, new_id
from hotplate.services.neutron.sandbox import NEUTRON
from . import OCTAVIA
from .balancers import BALANCERS
from .entity import Entity
from .l7 import POLICIES
from .parts import LISTENERS, POOLS


def _finished(call: Call, collection: Entity, name: str, object_id: str, **given: object) -> Doc:
    doc = collection.make(call, {"name": name, **given}, id=object_id, _made_up=True)
    work.finish(call.db, call.db.one("loadbalancer", doc["_balancer"]))
    return doc


@OCTAVIA.invents("load balancer", BALANCERS.kind)
def _balancer(call: Call, name: str, object_id: str) -> Doc:
    make_subnet, *_ = NEUTRON.makers["subnet"]
    make_subnet(call, f"of-balancer-{name}", subnet := new_id())
    return _finished(call, BALANCERS, name, object_id, vip_subnet_id=subnet)


@OCTAVIA.invents("listener")
def _listener(call: Call, name: str, object_id: str) -> Doc:
    balancer = _balancer(call, f"of-listener-{name}", new_id())["id"]
    return _finished(
        call, LISTENERS, name, object_id, loadbalancer_id=balancer, protocol="HTTP", protocol_port=80
    )


@OCTAVIA.invents("pool")
def _pool(call: Call, name: str, object_id: str) -> None:
    balancer = _balancer(call, f"of-pool-{name}", new_id())["id"]
    _finished(
        call, POOLS, name, object_id, loadbalancer_id=balancer, protocol="HTTP", lb_algorithm="ROUND_ROBIN"
    )


@OCTAVIA.invents("L7 policy", POLICIES.kind)
def _policy(call: Call, name: str, object_id: str) -> None:
    listener = _listener(call, f"of-policy-{name}", new_id())["id"]
    _finished(call, POLICIES, name, object_id, listener_id=listener, action="REJECT")
