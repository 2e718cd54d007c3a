"""A second Neutron, for the region RegionTwo.

It is not in the catalog, where Nova, Heat and every login that names no region might pick it.
"""

from kit.places import BIN, ETC, api, claim_port, conf
from kit.processes import login, request, stop
from kit.settings import render_project

NAME = "neutron_two"

claim_port(NAME, 21)

# Neutron reads the files that this variable names besides those on its command line.
OWN_FILE = ["env", f"OS_NEUTRON_CONFIG_FILES={conf(NAME).relative_to(ETC)}"]
SERVICES = {NAME: [*OWN_FILE, *api(NAME, package="neutron")]}
SCHEMA = {NAME: [BIN / "neutron-db-manage", "--config-file", conf(NAME), "upgrade", "heads"]}
PROBE = {NAME: "/v2.0/networks"}


def configure():
    render_project(NAME)


def forget():
    """It fills its table of free segments as it starts, which is after its snapshot was taken."""
    stop(NAME)


def settle():
    """An external network with the name of the first region's, and other addresses."""
    token, _ = login()
    if not request(NAME, "GET", "/v2.0/networks?name=public&router:external=true", token)[1]["networks"]:
        network = {"name": "public", "router:external": True}
        made = request(NAME, "POST", "/v2.0/networks", token, {"network": network})[1]["network"]
        subnet = {"network_id": made["id"], "ip_version": 4, "cidr": "198.51.100.0/24", "enable_dhcp": False}
        request(NAME, "POST", "/v2.0/subnets", token, {"subnet": subnet})
