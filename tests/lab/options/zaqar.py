"""Zaqar's API. It keeps messages and subscriptions in Swift, so it needs --swift."""

from kit.places import api, claim_port, tool
from kit.settings import render_project

claim_port("zaqar", 44)

SERVICES = {"zaqar": api("zaqar", factory="lab_zaqar:application")}
SCHEMA = {"zaqar": tool("zaqar-sql-db-manage", "upgrade", "head")}
CATALOG = {"zaqar": ("messaging", "")}
PROBE = {"zaqar": "/v2/queues"}


def configure():
    render_project("zaqar")
