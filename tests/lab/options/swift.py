"""Swift, with one replica."""

from kit.places import BIN, DIR, ETC, HERE, PORT, claim_port, conf
from kit.settings import render

SERVERS = {"swift": "proxy", **{f"swift-{kind}": kind for kind in ("account", "container", "object")}}
for offset, server in enumerate(SERVERS, 13):
    claim_port(server, offset)

SERVICES = {
    name: [BIN / "python", HERE / "py/lab_swift.py", kind, conf(name)] for name, kind in SERVERS.items()
}
CATALOG = {"swift": ("object-store", "/v1/AUTH_%(project_id)s")}
PROBE = {"swift": "/v1/AUTH_{}"}


def configure():
    for folder in (ETC / "swift", DIR / "data/swift/disk"):
        folder.mkdir(parents=True, exist_ok=True)
    render(ETC / "swift/swift.conf", "swift-cluster.conf")
    for name, kind in SERVERS.items():
        own = "swift-proxy.conf" if kind == "proxy" else "swift-storage.conf"
        render(conf(name), "swift-common.conf", own, KIND=kind, PORT=PORT[name])
