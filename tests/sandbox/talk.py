"""Holds a conversation with a cloud, and notes its answers in a form that two clouds can share."""

import json
import re

from tests.support.api import eventually

NOTHING = "00000000-0000-4000-8000-000000000000"
# These differ between any two clouds, or between two runs on one.
VARYING = {
    *("links", "self", "first", "next", "hostId", "adminPass", "private_key", "secret", "standard_attr_id"),
    *("revision_number", "updated_at", "ip_address", "addr", "floating_ip_address", "vip_address", "limit"),
    *("fixed_ip_address", "OS-EXT-SRV-ATTR:instance_name", "OS-EXT-SRV-ATTR:reservation_id", "last_modified"),
    *("OS-EXT-SRV-ATTR:host", "OS-EXT-SRV-ATTR:hypervisor_hostname", "provider:segmentation_id"),
}
PATTERNS = {
    r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b": "ID",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?": "TIME",
    r"fa:16:3e(:[0-9a-f]{2}){3}": "MAC",
    r"\bt[0-9a-f]{8}\b": "UNIQUE",
}


def comparable(value, ignored=(), without=()):
    """`ignored` keys must be there, with any value. Those in `without` need not be."""
    if isinstance(value, dict):
        return {
            key: "..." if key in ignored else comparable(item, ignored, without)
            for key, item in value.items()
            if key not in without
        }
    if isinstance(value, list):
        return sorted(
            (comparable(item, ignored, without) for item in value),
            key=lambda item: json.dumps(item, sort_keys=True),
        )
    if isinstance(value, str):
        for pattern, word in PATTERNS.items():
            value = re.sub(pattern, word, value)
    return value


def error_shape(body):
    """An error's keys, and the name that Neutron gives it, but not its wording."""
    if not isinstance(body, dict):
        return None
    return {key: item if key == "type" else error_shape(item) for key, item in body.items()}


def differences(lab, sandbox, path=""):
    if isinstance(lab, dict) and isinstance(sandbox, dict):
        for key in sorted({*lab, *sandbox}):
            yield from differences(lab.get(key, "(absent)"), sandbox.get(key, "(absent)"), f"{path}/{key}")
    elif isinstance(lab, list) and isinstance(sandbox, list) and len(lab) == len(sandbox):
        for pair in zip(lab, sandbox, strict=True):
            yield from differences(*pair, f"{path}[]")
    elif lab != sandbox:
        yield f"{path}: lab {lab!r}, sandbox {sandbox!r}"


class Talk:
    def __init__(self, world):
        self.world, self.unique, self.project = world, world.unique, world.project_id
        self.answers = []
        self.surprises = []

    def to(self, service, *, admin=False):
        """Gives `say(status, "METHOD path", body)`, which returns the reply without its wrapper."""
        api = self.world.admin if admin else self.world.api

        def say(status, line, body=None, *, ignore=(), without=(), compare=True, shown=(), **options):
            method, _, path = line.partition(" ")
            reply = api.request(method, service, path, json=body, **options)
            is_json = reply.content and "json" in reply.headers.get("Content-Type", "")
            answer = reply.json() if is_json else None
            label = comparable(f"{line} {json.dumps(body)[:150] if body else ''}", ())
            if reply.status_code != status:
                self.surprises.append(f"{label}: {reply.status_code}, not {status}: {reply.text[:200]}")
            noted = comparable(answer, {*VARYING, *ignore}, without) if reply.ok else error_shape(answer)
            headers = {name: reply.headers.get(name) for name in shown}
            self.answers.append((label, {"status": reply.status_code, "body": compare and noted, **headers}))
            return next(iter(answer.values())) if isinstance(answer, dict) and len(answer) == 1 else answer

        return say

    def until(self, service, path, **wanted):
        """Waits for an object to have some values (None is an absent key), or with none, to be gone."""

        def arrived():
            if not wanted:
                return self.world.api.request("GET", service, path).status_code == 404
            body = self.world.api.one(service, path)
            return all(body.get(key) == value for key, value in wanted.items())

        try:
            eventually(arrived, 120 if self.world.real else 5)
        except AssertionError:
            raise AssertionError("\n".join([f"{path} never became {wanted}", *self.surprises])) from None

    def named(self, service, path, name):
        [found] = [item for item in self.world.api.list(service, path, name=name) if item["name"] == name]
        return found["id"]
