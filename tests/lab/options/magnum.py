"""Magnum, with a driver whose clusters have no machines."""

from kit.places import api, claim_port, tool
from kit.settings import render_project

claim_port("magnum", 20)

SERVICES = {"magnum": api("magnum"), "magnum-conductor": tool("magnum-conductor")}
SCHEMA = {"magnum": tool("magnum-db-manage", "upgrade")}
CATALOG = {"magnum": ("container-infrastructure-management", "/v1")}
PROBE = {"magnum": "/v1/clusters"}
QUEUE = {"magnum-conductor": "magnum-conductor"}


def configure():
    render_project("magnum")
