"""The keys by which Neutron's objects order their steps, where references do not show it."""

from collections.abc import Hashable

from hotplate.model.live import Claim, OrderKey

# A router's interfaces and gateway provide this. Whatever needs a route waits for all in its stack.
ROUTING: OrderKey = ("router-interface",)

_HELD = "held"


def subnets_of(network: Hashable) -> OrderKey:
    return ("subnets-of", network)


class _Wish:
    """Equal to a holding, but to no other wish."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and other == _HELD

    def __hash__(self) -> int:
        return hash(_HELD)


def wish(*key: Hashable) -> Claim:
    """A claim for where the inputs cannot tell whether two objects clash.

    Holders that are leaving go first, but two resources with the same wish are not refused.
    """
    return (*key, _Wish())


def held(*key: Hashable) -> Claim:
    """The holding that answers a `wish`."""
    return (*key, _HELD)


def interface_word(router: str, network: str | None = None) -> str:
    """How `uses` names a router's interfaces on one network, or with no network all of them."""
    return f"interface of {router} on {network or 'any network'}"


def gateway_word(router: str) -> str:
    return f"gateway of {router}"


def forwarding_word(router: str) -> str:
    """The gateway, as floating IPs need it."""
    return f"forwarding by {router}"


def gateway_address_word(subnet: str) -> str:
    return f"gateway address of {subnet}"


def any_subnet_of(network: Hashable) -> OrderKey:
    return ("any-subnet-of", network)
