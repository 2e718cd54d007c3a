"""Trove, whose instances have ports but no servers."""

from kit.places import BIN, HERE, api, claim_port, conf
from kit.settings import render_project

claim_port("trove", 48)

SERVICES = {"trove": api("trove", factory="lab_trove:application")}
SCHEMA = {"trove": [BIN / "python", HERE / "py/lab_trove.py", "--config-file", conf("trove")]}
CATALOG = {"trove": ("database", "/v1.0/%(project_id)s")}
PROBE = {"trove": "/v1.0/{}/instances"}


def configure():
    render_project("trove")
