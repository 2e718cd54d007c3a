"""Port security on a server's own ports, where the template says nothing: it is as their network says."""

from collections.abc import Iterator, Sequence

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.values import Json
from hotplate.services import neutron
from hotplate.services.neutron.net import Network
from .nics import Nic, Wiring

NAME = "port security"  # of the difference, which is no field
KEY = "port_security_enabled"
ON_ITS_NETWORK = "(port security on its network)"  # in the body of a port that has none


async def note_networks(cloud: Cloud, found: Sequence[Json]) -> None:
    """Costs a request only where some port is open."""
    opened = [port for port in found if port.get(KEY) is False]
    networks = await neutron.NETWORKS.by_id(cloud, [port["network_id"] for port in opened])
    for port in opened:
        port[ON_ITS_NETWORK] = networks.get(port["network_id"], {}).get(KEY)


def astray(live: Remote, wiring: Wiring, has_groups: bool) -> Iterator[tuple[Json, bool]]:
    """Each port whose port security is not as a new one's would be, with what that is."""
    for nic, port in wiring.pairs.items():
        if not nic.port and KEY in port and KEY not in nic.settings.request():
            expected = _expected(live, nic, port, has_groups)
            if expected is not None and expected != port[KEY]:
                yield port, expected


def _expected(live: Remote, nic: Nic, port: Json, has_groups: bool) -> bool | None:
    network = live.peers.wanted.get(port["network_id"])
    if isinstance(network, Network) and network.is_open:
        return None if has_groups or nic.settings.allowed_address_pairs else False
    is_turned_on = KEY in live.peers.diffs.get(port["network_id"], ())
    return True if is_turned_on or port.get(ON_ITS_NETWORK) else None
