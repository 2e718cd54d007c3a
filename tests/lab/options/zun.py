"""Zun, with a driver whose containers have ports and volumes but run nothing."""

from kit.places import BIN, HERE, api, claim_port, conf
from kit.settings import render_project

claim_port("zun", 49)

SERVICES = {"zun": api("zun", factory="lab_zun:application")}
SCHEMA = {"zun": [BIN / "python", HERE / "py/lab_zun.py", "--config-file", conf("zun")]}
CATALOG = {"zun": ("container", "/v1")}
PROBE = {"zun": "/v1/containers"}


def configure():
    render_project("zun")
