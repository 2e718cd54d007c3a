"""Where each service is, how it announces its versions, and how it words an error."""

from collections.abc import Callable
from http import HTTPStatus

from .web import Api, Call, Refusal, Reply, named_fault

TEMP_URL_DIGESTS = ["sha1", "sha256", "sha512"]


def _versions(path: str, name: str, status: str = "CURRENT", **more: str) -> Callable[[Call], Reply]:
    def discover(call: Call) -> Reply:
        links = [{"rel": "self", "href": f"{call.origin}{path}/"}]
        entry = {"id": name, "status": status, "links": links, **more}
        return Reply(200, {"version": entry} if call.root else {"versions": [entry]})

    return discover


def keystone_error(refusal: Refusal) -> Reply:
    title = HTTPStatus(refusal.status).phrase
    return Reply(
        refusal.status, {"error": {"code": refusal.status, "message": refusal.message, "title": title}}
    )


def _glance_error(refusal: Refusal) -> Reply:
    title = HTTPStatus(refusal.status).phrase
    message = f"{refusal.message}<br /><br />\n\n\n"
    return Reply(refusal.status, {"message": message, "code": f"{refusal.status} {title}", "title": title})


def _neutron_error(refusal: Refusal) -> Reply:
    kind = refusal.kind or "HTTP" + HTTPStatus(refusal.status).phrase.replace(" ", "")
    return Reply(refusal.status, {"NeutronError": {"type": kind, "message": refusal.message, "detail": ""}})


def _octavia_error(refusal: Refusal) -> Reply:
    side = "Client" if refusal.status < 500 else "Server"
    return Reply(refusal.status, {"faultcode": side, "faultstring": refusal.message, "debuginfo": None})


def _swift_error(refusal: Refusal) -> Reply:
    page = f"<html><h1>{HTTPStatus(refusal.status).phrase}</h1><p>{refusal.message}</p></html>"
    return Reply(refusal.status, page.encode(), {"Content-Type": "text/html; charset=UTF-8"})


KEYSTONE = Api(
    "identity",
    "keystone",
    "/identity/v3",
    r"/identity/v3",
    keystone_error,
    _versions("/identity/v3", "v3.14", "stable"),
)
NOVA = Api(
    "compute",
    "nova",
    "/compute/v2.1",
    r"/compute/v2\.1",
    named_fault,
    _versions("/compute/v2.1", "v2.1", version="2.104", min_version="2.1"),
    microversions=("compute", 2, 1, 104),
)
GLANCE = Api("image", "glance", "/image", r"/image/v2", _glance_error, _versions("/image/v2", "v2.17"))
NEUTRON = Api(
    "network",
    "neutron",
    "/network",
    r"/network/v2\.0",
    _neutron_error,
    _versions("/network/v2.0", "v2.0"),
)
CINDER = Api(
    "block-storage",
    "cinder",
    "/volume/v3/{project}",
    r"/volume/v3(/[0-9a-f]{32})?",
    named_fault,
    _versions("/volume/v3", "v3.0", version="3.71", min_version="3.0"),
    microversions=("volume", 3, 0, 71),
)
OCTAVIA = Api(
    "load-balancer",
    "octavia",
    "/load-balancer",
    r"/load-balancer/v2(\.0)?",
    _octavia_error,
    _versions("/load-balancer/v2", "v2.28"),
)
# At the top, because the signature of a temporary URL covers the path from /v1 on.
SWIFT = Api(
    "object-store",
    "swift",
    "/v1/AUTH_{project}",
    r"/v1/AUTH_[^/]+",
    _swift_error,
    lambda call: Reply(200, {"swift": {"version": "2.38"}, "tempurl": {"allowed_digests": TEMP_URL_DIGESTS}}),
)

BY_FIRST_SEGMENT = {
    **{api.endpoint.split("/")[1]: api for api in (KEYSTONE, NOVA, GLANCE, NEUTRON, CINDER, OCTAVIA, SWIFT)},
    "info": SWIFT,
}
