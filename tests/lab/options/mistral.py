"""Mistral's API, engine and executor, in one process."""

from kit.places import api, claim_port, tool
from kit.settings import render_project

claim_port("mistral", 43)

SERVICES = {"mistral": api("mistral", factory="lab_mistral:application")}
SCHEMA = {"mistral": tool("mistral-db-manage", "upgrade", "head")}
CATALOG = {"mistral": ("workflowv2", "/v2")}
PROBE = {"mistral": "/v2/workflows"}


def configure():
    render_project("mistral")
