from tests.services.barbican.helpers import fetch, payload
from tests.support.scenario import Scenario, Update

BINARY = {
    "payload": "AP8=",
    "payload_content_type": "application/octet-stream",
    "payload_content_encoding": "base64",
}


def holds(data):
    def check(probe):
        assert payload(probe.api, probe.id) == data

    return check


SCENARIO = Scenario(
    "OS::Barbican::Secret",
    {"name": "database", "payload": "open sesame\n"},
    fetch=fetch,
    expect=holds(b"open sesame"),
    updates=[
        Update(BINARY, "replace", holds(b"\0\xff")),
        Update({"expiration": "2099-01-01T02:00:00+02:00"}, "replace", {"expiration": "2099-01-01T00:00:00"}),
    ],
)
