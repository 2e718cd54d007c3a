"""An orchestration endpoint in the lab's catalog, under a type of its own, so that no other client finds it."""

import uuid
from contextlib import contextmanager

from tests.support.api import Api
from tests.support.world import lab_admin_auth

REGION = "RegionOne"


@contextmanager
def in_the_catalog(url):
    """Gives the service type. `url` is the server's root, without `/v1`.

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
