"""Port forwards that are not the stack's. Neutron silently drops one whose port or address goes."""

from collections.abc import Callable, Collection, Iterable

from hotplate.cloud.addresses import normal_address
from hotplate.cloud.collection import Remote
from hotplate.model.errors import Refused
from hotplate.model.live import LiveObject
from hotplate.model.values import Json, Unknown
from . import FLOATING_IP, FLOATING_IPS

FORWARD = "OS::Neutron::FloatingIPPortForward"
End = tuple[str, str]  # a port's id, and one of its addresses


def ends_of(ports: Iterable[Json]) -> list[End]:
    return [(port["id"], entry["ip_address"]) for port in ports for entry in port["fixed_ips"]]


def is_managed(other: LiveObject) -> bool:
    """Whether the plan answers for it, unlike for one that is only read, or that is to be left behind."""
    return other.id in other.peers.wanted or bool(other.marker and not other.marker.retain)


def forwards_of(floating_ips: Iterable[Json]) -> list[Json]:
    return [{**each, "on": body} for body in floating_ips for each in body.get("port_forwardings") or ()]


async def known_forwards(live: Remote) -> list[Json]:
    """Those on the stack's own floating IPs, which takes no request."""

    async def collect() -> list[Json]:
        addresses = (other for other in live.recorded() if other.resource.kind is FLOATING_IP)
        return forwards_of(other.body for other in addresses if other.body)

    return await live.cloud.together(("known forwards", live.stack_id), collect)


async def all_forwards(live: Remote) -> list[Json]:
    """A port does not tell of them, and no filter finds them by it."""

    async def ask() -> list[Json]:
        if FLOATING_IPS.requires and await FLOATING_IPS.requires.lack(live.cloud):
            return []
        fields = ["id", "floating_ip_address", "port_forwardings"]
        return forwards_of(await FLOATING_IPS.list(live.cloud, {"fields": fields}))

    return await live.cloud.together("all forwards", ask)


async def refuse_foreign(live: Remote, forwards: Iterable[Json], consequence: str) -> None:
    if not (forwards := list(forwards)):
        return
    ours = [other for other in live.recorded() if other.resource.type_name == FORWARD and is_managed(other)]
    # An older Neutron gives no ids here.
    taken = {
        (o.found["floatingip_id"], o.found["protocol"], o.found["external_port"]) for o in ours if o.body
    }
    foreign = [f for f in forwards if (f["on"]["id"], f["protocol"], f.get("external_port")) not in taken]
    # What was read before this run's own deletions is out of date.
    now = await FLOATING_IPS.by_id(live.cloud, {each["on"]["id"] for each in foreign}) if foreign else {}
    present = set(map(_describe, forwards_of(now.values())))
    if foreign := [each for each in foreign if _describe(each) in present]:
        named = ", ".join(map(_describe, foreign[:8])) + " and more" * (len(foreign) > 8)
        first = f"{foreign[0]['on']['id']} {foreign[0].get('id', 'ID')}"
        raise Refused(
            f"{consequence} port forwards that this stack does not manage: {named}",
            hint="first take each out of the stack that has it, or delete it, "
            f"as with `openstack floating ip port forwarding delete {first}`",
        )


def _describe(forward: Json) -> str:
    outside = f"{forward['on']['floating_ip_address']}:{forward.get('external_port') or '(a range)'}"
    inside = f"{forward['internal_ip_address']}:{forward.get('internal_port') or '(a range)'}"
    return f"{forward['protocol']} {outside} to {inside}"


def _leads_to(ends: Collection[End]) -> Callable[[Json], bool]:
    return lambda forward: (forward.get("internal_port_id"), forward["internal_ip_address"]) in ends


async def refuse_to_give_up(live: Remote, ends: Collection[End], *, is_certain: bool = True) -> None:
    """Before an update takes these addresses away."""
    if not ends:
        return
    for wanted in live.peers.by_type.get(FORWARD, {}).values() if is_certain else ():
        port, address = wanted.raw.get("internal_port"), wanted.raw.get("internal_ip_address")
        if isinstance(address, str) and (port, normal_address(address)) in ends:
            raise Refused(
                f"it gives up {address}, to which a port forward of the template still leads",
                hint="change or remove that forward in the same apply",
            )
    found = filter(_leads_to(ends), await all_forwards(live))
    await refuse_foreign(live, found, "with the old address, Neutron would delete")


async def refuse_to_delete(live: Remote, ports: Iterable[Json]) -> None:
    """Only a replacement asks the cloud: deleting a port costs no request for this."""
    if ends := ends_of(ports):
        is_replaced = Unknown(live.address) in live.peers.wanted
        found = filter(_leads_to(ends), await (all_forwards if is_replaced else known_forwards)(live))
        await refuse_foreign(live, found, "with the port, Neutron would delete")


async def refuse_to_bind(live: Remote, forwards: Iterable[Json], floating_ip: object, port: object) -> None:
    found = (
        f for f in forwards if f["on"]["id"] == floating_ip or (port and f.get("internal_port_id") == port)
    )
    await refuse_foreign(live, found, "the floating IP cannot be bound to the port, because of")
