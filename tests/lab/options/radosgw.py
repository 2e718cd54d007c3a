"""Ceph's gateway, on one monitor and one OSD in memory. It is not in the catalog."""

import shutil

from kit.places import DIR, ETC, PORT, claim_port
from kit.processes import pid, run, start, stop, wait
from kit.settings import render

for offset, name in enumerate(("radosgw", "ceph-mon", "ceph-osd"), 22):
    claim_port(name, offset)

DATA, CONF = DIR / "tmp/ceph", ETC / "ceph.conf"
DEBIAN = {name: f"/usr/bin/{name}" for name in ("ceph-mon", "ceph-osd", "radosgw")}
SERVICES = {
    "ceph-mon": ["ceph-mon", "-c", CONF, "-i", "a", "-f"],
    "ceph-osd": ["ceph-osd", "-c", CONF, "-i", "0", "-f"],
    "radosgw": ["radosgw", "-c", CONF, "-f"],
}
PROBE = {"radosgw": "/swift/v1/AUTH_{}"}


def configure():
    render(CONF, "ceph.conf", DATA=DATA, LAST_PORT=PORT["ceph-osd"] + 5)


def prepare():
    """The OSD forgets everything when it stops, so each start makes a new cluster."""
    if all(map(pid, SERVICES)):
        return
    stop(*SERVICES)
    shutil.rmtree(DATA, ignore_errors=True)
    (DATA / "osd").mkdir(parents=True)
    run(["ceph-mon", "-c", CONF, "-i", "a", "--mkfs"])
    start("ceph-mon")
    wait("ceph-mon")
    run(["ceph", "-c", CONF, "osd", "create"])
    run(["ceph-osd", "-c", CONF, "-i", "0", "--mkfs"])


def settle():
    """A user for its S3. Making it again changes nothing."""
    keys = ["--access-key=lab", "--secret-key=lab-secret"]
    run(["radosgw-admin", "-c", CONF, "user", "create", "--uid=s3", "--display-name=s3", *keys])


def forget():
    stop(*SERVICES)
