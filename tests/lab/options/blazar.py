"""Blazar, with hosts of its own that Nova does not have."""

from kit.places import BIN, HERE, api, claim_port, conf
from kit.settings import render_project

claim_port("blazar", 47)

SERVICES = {"blazar": api("blazar", factory="lab_blazar:application")}
SCHEMA = {"blazar": [BIN / "python", HERE / "py/lab_blazar.py", "--config-file", conf("blazar")]}
CATALOG = {"blazar": ("reservation", "/v1")}
PROBE = {"blazar": "/v1/leases"}


def configure():
    render_project("blazar")
