"""The stand-in for Octavia."""

from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.web import Refusal, Reply


def _error(refusal: Refusal) -> Reply:
    side = "Client" if refusal.status < 500 else "Server"
    return Reply(refusal.status, {"faultcode": side, "faultstring": refusal.message, "debuginfo": None})


OCTAVIA = Api(
    "load-balancer",
    "octavia",
    "/load-balancer",
    r"/load-balancer/v2(\.0)?",
    _error,
    announce("/load-balancer/v2", "v2.28"),
    quotas=dict.fromkeys(
        ("loadbalancer", "listener", "pool", "member", "healthmonitor", "l7policy", "l7rule"), -1
    ),
)
