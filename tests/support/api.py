"""A plain client for asking a cloud what is really there. Of the product it takes only version paths."""

import importlib
import re
import time

import requests

from hotplate import services
from hotplate.cloud import Service

_DECLARED = [vars(importlib.import_module(f"hotplate.services.{name}")) for name in services.names()]
_SERVICES = [item for module in _DECLARED for item in module.values() if isinstance(item, Service)]
SUFFIXES = {service.catalog_type: service.version_path for service in _SERVICES}
VERSIONS = {"compute": "compute 2.61", "block-storage": "volume 3.0"}
VERSIONS |= {
    "shared-file-system": "shared-file-system 2.50",
    "container-infrastructure-management": "container-infra 1.9",
    "application-container": "container 1.36",
}
SHORT_NAMES = {
    "volume": "block-storage",
    "volumev3": "block-storage",
    "swift": "object-store",
    "heat": "orchestration",
    "alarming": "alarm",
    "blazar": "reservation",
    "trove": "database",
    **dict.fromkeys(("zun", "container"), "application-container"),
    "manila": "shared-file-system",
    "magnum": "container-infrastructure-management",
    "workflowv2": "workflow",
    "messaging": "message",
}


class Api:
    """`api.get("compute", "servers/detail", name="x")`. Services go by their catalog type, or by a short name."""

    def __init__(self, auth, adapter=None):
        self.auth = auth
        self.http = requests.Session()
        self.http.trust_env = False
        if adapter:
            self.http.mount("http://", adapter)
            self.http.mount("https://", adapter)
        self.log_in()

    def log_in(self):
        auth, domain = self.auth, {"id": "default"}
        user = {"name": auth["username"], "password": auth["password"], "domain": domain}
        project = (
            {"id": auth["project_id"]}
            if "project_id" in auth
            else {"name": auth["project_name"], "domain": domain}
        )
        body = {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": project},
        }
        identity = auth["auth_url"].rstrip("/").removesuffix("/v3") + "/v3"
        reply = self.http.post(f"{identity}/auth/tokens", json={"auth": body}, timeout=120)
        assert reply.status_code == 201, reply.text
        token = reply.json()["token"]
        self.token, self.project_id, self.user_id = (
            reply.headers["X-Subject-Token"],
            token["project"]["id"],
            token["user"]["id"],
        )
        self.roots = {}
        for service in token["catalog"]:
            kind = SHORT_NAMES.get(service["type"], service["type"])
            url = next(
                entry["url"] for entry in service["endpoints"] if entry["interface"] == "public"
            ).rstrip("/")
            self.roots[kind] = url if re.search(r"/v\d", url) else url + SUFFIXES.get(kind, "")
        self.roots["identity"] = identity

    def request(self, method, service, path, *, version=None, headers=None, **options):
        """The raw reply, whatever its status."""
        service = SHORT_NAMES.get(service, service)
        sent = dict(headers or {})
        if service == "message":
            sent["Client-ID"] = "00000000-0000-4000-8000-000000000001"
        if service in VERSIONS:
            name, default = VERSIONS[service].split()
            sent["OpenStack-API-Version"] = f"{name} {version or default}"
            if service == "shared-file-system":
                sent["X-OpenStack-Manila-API-Version"] = version or default
        for _ in range(2):
            sent["X-Auth-Token"] = self.token
            reply = self.http.request(
                method, f"{self.roots[service]}/{path}", headers=sent, timeout=300, **options
            )
            if reply.status_code != 401:
                break
            self.log_in()
        return reply

    def call(self, method, service, path, **options):
        reply = self.request(method, service, path, **options)
        assert reply.ok, f"{method} {service} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content.startswith((b"{", b"[")) else None

    def get(self, service, path, version=None, **query):
        return self.call("GET", service, path, version=version, params=query)

    def one(self, service, path, version=None):
        """An object without its wrapper, or None if it is not there."""
        reply = self.request("GET", service, path, version=version)
        if reply.status_code == 404:
            return None
        assert reply.ok, reply.text
        body = reply.json()
        return next(iter(body.values())) if len(body) == 1 else body

    def list(self, service, path, version=None, **query):
        """The first page of a collection."""
        page = self.get(service, path, version, **query)
        return next(
            value for key, value in page.items() if isinstance(value, list) and not key.endswith("links")
        )

    def post(self, service, path, json=None, **options):
        return self.call("POST", service, path, json=json, **options)

    def put(self, service, path, json=None, **options):
        return self.call("PUT", service, path, json=json, **options)

    def delete(self, service, path, **options):
        return self.call("DELETE", service, path, **options)


def eventually(ask, seconds=180):
    """The first true answer."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while not (answer := ask()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(pause)
        pause = min(pause * 2, 1)
    return answer
