"""Neutron."""

from . import floating, groups, limits, networks, ports, routers, subnets, trunks

__all__ = ["floating", "groups", "limits", "networks", "ports", "routers", "subnets", "trunks"]
