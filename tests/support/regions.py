"""A second region for a `world`: one of the sandbox's, or the lab's second Neutron."""

import copy
from urllib.parse import urlsplit

TWO = "RegionTwo"
PORT_OFFSET = 21


def add_region_two(world):
    """Lets `world.cloud` reach it, and gives a plain client that asks there."""
    there = copy.copy(world.api)
    if world.real:
        # It is not in the lab's catalog, so the entry says where it is.
        url = f"http://127.0.0.1:{urlsplit(there.auth['auth_url']).port + PORT_OFFSET}"
        regions = ["RegionOne", {"name": TWO, "values": {"network_endpoint_override": url}}]
        world.add_cloud("member", there.auth, regions=regions)
        there.roots = {"network": f"{url}/v2.0"}
    else:
        code = world.sandbox.region(TWO).path.name.rpartition("-")[2]
        there.roots = {kind: url.replace("://", f"://{code}.") for kind, url in there.roots.items()}
    return there
