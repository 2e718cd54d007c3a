"""Fetching an image's bytes. Nothing but loopback is ever contacted, whatever a template or a redirect says."""

import http.client
import ipaddress
from urllib.parse import urljoin, urlsplit

from hotplate.sandbox.web import Content

TIMEOUT_SECONDS = 60
MOST_REDIRECTS = 10


def loopback_address(url: str) -> str | None:
    """Names are not looked up, since even that would be traffic."""
    try:
        host = urlsplit(url).hostname or ""
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        return None
    return str(address) if address.is_loopback else None


def fetch(url: str) -> Content | None:
    """None if it failed."""
    for _ in range(MOST_REDIRECTS):
        if not (address := loopback_address(url)):
            return None
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            connection = kind(address, parts.port or kind.default_port, timeout=TIMEOUT_SECONDS)
            try:
                connection.request("GET", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
                reply = connection.getresponse()
                if reply.status not in (301, 302, 303, 307, 308):
                    return _read(reply) if reply.status == 200 else None
                url = urljoin(url, reply.getheader("Location", ""))
            finally:
                connection.close()
        except (OSError, ValueError, http.client.HTTPException):
            return None
    return None


def _read(reply: http.client.HTTPResponse) -> Content | None:
    content = Content.of_image(iter(lambda: reply.read(2**20), b""))
    return None if reply.length else content  # what is left of the promised length
