from hotplate.cloud.addresses import normal_cidr, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.model.declaration import sets
from hotplate.model.fields import GENERATED, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from .. import ADDRESS_GROUP, ADDRESS_GROUPS, DESCRIPTION
from ..base import NeutronResource
from .base import as_declared


def _ranges(addresses: list[str]) -> list[str]:
    return sorted({normal_cidr(address) for address in addresses if address})


class AddressGroup(NeutronResource, name="Hotplate::Neutron::AddressGroup"):
    """Addresses that security group rules name together, with `remote_address_group`."""

    api = ADDRESS_GROUPS
    kind = ADDRESS_GROUP
    example = "name: offices\naddresses: [192.0.2.0/24, 198.51.100.7]"

    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    addresses: list[str] = updates([], valid=valid_cidr, normal=_ranges, doc="Addresses or ranges.")

    exposes = as_declared("name addresses")

    def request_body(self, live: Remote) -> Json:
        return super().request_body(live) | {"addresses": _ranges(self.addresses)}

    @sets("addresses")
    async def set_addresses(self, live: Remote, diff: Diff) -> None:
        """New ones come before old ones go, so that traffic which both allow is never cut."""
        change = Diff(diff.name, _ranges(live.found["addresses"]), _ranges(diff.after))
        for action, addresses in (("add_addresses", change.added), ("remove_addresses", change.removed)):
            if addresses:
                reply = await live.call("PUT", action, json={"addresses": addresses}, repeatable=False)
                live.note(self.api.unwrap(reply))
