"""Barbican's API."""

import shutil

from kit.places import DIR, api, claim_port, conf, tool
from kit.settings import render_project

claim_port("barbican", 18)

SERVICES = {"barbican": api("barbican")}
SCHEMA = {"barbican": tool("barbican-manage", "db", "upgrade")}
CATALOG = {"barbican": ("key-manager", "")}
PROBE = {"barbican": "/v1/secrets"}


def configure():
    render_project("barbican")
    # Each of its plugins looks for the file by itself, in the standard places only.
    shutil.copy(conf("barbican"), DIR / "home")
