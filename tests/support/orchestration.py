"""What the tests of Heat's own clients need of an orchestration server. A `url` is its root, without `/v1`."""

import time
import uuid
from contextlib import contextmanager, suppress

import requests

from tests.support.api import Api
from tests.support.world import lab_admin_auth

REGION = "RegionOne"


@contextmanager
def in_the_catalog(url):
    """Gives the service type, which is a new one, so that no other client finds the server.

    The service is enabled only while it has its endpoint, so no login ever sees one without.
    """
    root, kind = Api(lab_admin_auth()), f"stacks-{uuid.uuid4().hex[:8]}"
    service = {"name": kind, "type": kind, "enabled": False}
    service_id = root.post("identity", "services", {"service": service})["service"]["id"]

    def enable(enabled):
        root.call("PATCH", "identity", f"services/{service_id}", json={"service": {"enabled": enabled}})

    try:
        endpoint = {"service_id": service_id, "interface": "public", "region_id": REGION}
        endpoint["url"] = f"{url.rstrip('/')}/v1/$(project_id)s"
        root.post("identity", "endpoints", {"endpoint": endpoint})
        enable(True)
        yield kind
    finally:
        enable(False)
        root.delete("identity", f"services/{service_id}")


def delete_stacks(world, url, patience=120):
    """Those that failed tests left. A server that is broken must not hide the results."""
    stacks = f"{url.rstrip('/')}/v1/{world.project_id}/stacks"
    end = time.monotonic() + patience

    def ask(api, method, path=""):
        return api.http.request(method, stacks + path, headers={"X-Auth-Token": api.token}, timeout=30)

    def listed():  # as the member, since Heat shows an administrator every project's
        return ask(world.api, "GET", "?show_hidden=true").json()["stacks"]

    with suppress(requests.RequestException, KeyError):
        for stack in listed():
            ask(world.admin, "DELETE", f"/{stack['stack_name']}/{stack['id']}")
        while time.monotonic() < end and "DELETE_IN_PROGRESS" in [each["stack_status"] for each in listed()]:
            time.sleep(1)
