"""Octavia, with amphorae that do nothing."""

from kit.places import api, claim_port, tool
from kit.settings import render_project

claim_port("octavia", 12)

SERVICES = {"octavia": api("octavia"), "octavia-worker": tool("octavia-worker")}
SCHEMA = {"octavia": tool("octavia-db-manage", "upgrade", "head")}
CATALOG = {"octavia": ("load-balancer", "")}
PROBE = {"octavia": "/v2/lbaas/loadbalancers"}
QUEUE = {"octavia-worker": "octavia_provisioning_v2"}


def configure():
    render_project("octavia")
