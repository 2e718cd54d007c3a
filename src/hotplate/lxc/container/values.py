"""What a container's options may hold. Each check raises ValueError."""

import ipaddress
import re
from collections.abc import Callable

from hotplate.model.coerce import describe


def _matching(pattern: str, what: str) -> Callable[[object], None]:
    def check(value: object) -> None:
        if not re.fullmatch(pattern, str(value)):
            raise ValueError(f"{describe(value)} is not {what}")

    return check


_TEXT = r"[^\x00-\x1f\x7f\ud800-\udfff]"
container_name = _matching(
    r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}",
    "a container's name, which is a letter or digit and then up to 63 letters, digits, '.', '_' or '-'",
)
snapshot_name = _matching(
    r"(?!ALL$)[A-Za-z0-9][A-Za-z0-9._-]{0,63}",  # to lxc-snapshot, ALL means every one
    "a snapshot's name, which is like a container's, and is not ALL",
)
path_inside = _matching(f"/{_TEXT}*", "an absolute path in the container")
path_here = _matching(r"[^\x00]+", "a path")
script = _matching(r"[^\x00\ud800-\udfff]*", "a command")
folder = _matching(rf"/(?!/*$)((?!:){_TEXT})+", "the absolute path of a folder other than /, without a colon")
line = _matching(f"{_TEXT}*", "one line of text")
word = _matching(r"[A-Za-z0-9_][A-Za-z0-9_.+/-]*", "a plain name")
template = _matching(rf"[A-Za-z0-9_][A-Za-z0-9_.-]*|/{_TEXT}+", "a template's name or absolute path")
tarball = _matching(rf"(/|salt://|https?://|file:///){_TEXT}+", "an absolute path on the host, or a URL")
size = _matching(r"(?i)[1-9][0-9]{0,11} ?([KMGT]i?B?)?", "a size such as 512M or 20G")
user = _matching(r"[A-Za-z_][A-Za-z0-9_.-]{0,31}", "a user's name")
domain = _matching(r"[A-Za-z0-9_.][A-Za-z0-9_.-]{0,252}", "a domain")
device = _matching(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}", "an interface's name, of at most 15 characters")
config_key = _matching(r"lxc(\.[A-Za-z0-9_-]+)+", "a key of LXC's configuration, such as lxc.start.order")
minion_id = _matching(r"[A-Za-z0-9_][A-Za-z0-9_.@:+-]{0,254}", "a minion's id")


def address(value: object) -> None:
    try:
        line(value)
        ipaddress.ip_address(str(value))
    except ValueError:
        raise ValueError(f"{describe(value)} is not an IP address") from None
