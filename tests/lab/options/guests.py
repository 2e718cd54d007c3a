"""Real guests under QEMU, for servers whose image's name starts with lab-guest."""

import options.swift  # noqa: F401 (it claims the port that guests reach)
from kit import guest_image
from kit.places import BIN, DIR, HERE, PORT
from kit.processes import stop

DEBIAN = {
    "qemu-system-x86": "/usr/bin/qemu-system-x86_64",
    **{name: f"/usr/bin/{name}" for name in ("mmdebstrap", "genisoimage", "socat", "python3")},
    "e2fsprogs": "/usr/sbin/mke2fs",
    "openssh-client": "/usr/bin/ssh",
}
SERVICES = {
    "guests": [BIN / "python", HERE / "py/lab_guests.py", DIR / "data", guest_image.IMAGE, PORT["swift"]]
}


def install():
    guest_image.build()


def forget():
    stop("guests")  # the guests are in its process group
