"""The keys by which Neutron's objects order their steps, where references do not show it."""

from collections.abc import Hashable

from hotplate.model.live import OrderKey

# A router's interfaces and gateway provide this. Whatever needs a route waits for all in its stack.
ROUTING: OrderKey = ("router-interface",)
# Floating IPs provide this, for whatever has to reach a guest or be reached by it.
FORWARDING: OrderKey = ("floating-ip",)


def subnets_of(network: Hashable) -> OrderKey:
    return ("subnets-of", network)


def interface_word(router: str, network: str | None = None) -> str:
    """How `uses` names a router's interfaces on one network, or with no network all of them."""
    return f"interface of {router} on {network or 'any network'}"


def joint_word(router: str, subnet: str) -> str:
    """The one of a router's interfaces that is on a subnet."""
    return f"interface of {router} on subnet {subnet}"


def address_word(port: str, address: str) -> str:
    """One address of a port, as a forward needs it."""
    return f"{address} of {port}"


def unbound_word(floating_ip: str) -> str:
    """A floating IP that has no port, as those that forward single ports need it."""
    return f"{floating_ip} without a port"


def gateway_word(router: str) -> str:
    return f"gateway of {router}"


def forwarding_word(router: str) -> str:
    """The gateway, as floating IPs need it."""
    return f"forwarding by {router}"


def gateway_address_word(subnet: str) -> str:
    return f"gateway address of {subnet}"


def any_subnet_of(network: Hashable) -> OrderKey:
    return ("any-subnet-of", network)
