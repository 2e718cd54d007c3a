"""Designate, with a stand-in name server."""

from kit.places import BIN, HERE, api, claim_port, conf
from kit.settings import render_project

claim_port("designate", 17)

ENGINE = [BIN / "python", HERE / "py/lab_designate.py"]
SERVICES = {"designate": api("designate"), "designate-engine": [*ENGINE, "serve", conf("designate")]}
SCHEMA = {"designate": [*ENGINE, "bootstrap", conf("designate")]}
CATALOG = {"designate": ("dns", "")}
PROBE = {"designate": "/v2/zones"}
QUEUE = {"designate-engine": "worker"}


def configure():
    render_project("designate")
