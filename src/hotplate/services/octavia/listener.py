from collections.abc import Iterable
from typing import Any

from hotplate.cloud.addresses import normal_cidr, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Exclusive
from hotplate.model.coerce import Complaint
from hotplate.model.fields import GENERATED, replaces, unordered, updates
from hotplate.model.live import Claim
from hotplate.model.peers import LinkKey
from hotplate.services.keystone import owner
from . import BALANCER, LISTENER, LISTENERS, POOL, since
from .base import OctaviaResource, its_balancer

PROTOCOLS = ["TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP", "SCTP"]


class Listener(OctaviaResource, Exclusive, Connected, name="OS::Octavia::Listener"):
    """A port on which a load balancer takes connections."""

    api = LISTENERS
    kind = LISTENER
    busy_while_used = False
    later_attributes = ("default_pool_id",)
    example = "loadbalancer: {get_resource: balancer}\nprotocol: HTTP\nprotocol_port: 80"

    loadbalancer: str = replaces(
        required=True, refers=BALANCER, formerly="loadbalancer_id", read=its_balancer
    )
    protocol: str = replaces(
        required=True,
        choices=[*PROTOCOLS, "PROMETHEUS"],
        requires={"SCTP": since("2.23"), "PROMETHEUS": since("2.25")},
    )
    protocol_port: int = replaces(required=True, min=1, max=65535)
    name: str = updates(GENERATED, max=255)
    description: str = updates("", max=255)
    default_pool: str | None = updates(refers=POOL, formerly="default_pool_id", affects=["default_pool_id"])
    connection_limit: int = updates(-1, min=-1, doc="-1 means no limit.")
    allowed_cidrs: list[str] = updates(
        valid=valid_cidr,
        normal=lambda ranges: set(map(normal_cidr, ranges)),
        requires=since("2.12"),
        doc="By default, anywhere.",
    )
    default_tls_container_ref: str | None = updates(reset=None, doc="The URL of a certificate in Barbican.")
    sni_container_refs: list[str] = updates(normal=unordered, doc="More certificates, chosen by host name.")
    tenant_id: str | None = owner()

    exposes = {
        "loadbalancers": "Its balancer, as a list of maps with `id`.",
        "default_pool_id": "The pool that gets its connections.",
    }

    def check(self) -> Iterable[Complaint]:
        if self.protocol == "TERMINATED_HTTPS" and self.default_tls_container_ref is None:
            yield Complaint(("protocol",), "TERMINATED_HTTPS needs 'default_tls_container_ref'")

    async def balancer(self, live: Remote) -> str:
        return self.loadbalancer

    def also_deletes(self, live: Remote) -> Iterable[str]:
        return [policy["id"] for policy in live.found.get("l7policies") or ()]

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        if self.default_pool:
            yield "default_pool", ("default pool", own_id)

    def claims(self) -> Iterable[Claim]:
        transport = self.protocol if self.protocol in ("UDP", "SCTP") else "TCP"
        yield ("listening port", self.loadbalancer, transport, self.protocol_port)
