import hashlib
import io
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hotplate.sandbox import web
from tests.support.api import eventually

DATA = bytes(range(256)) * 64
BYTES = {"Content-Type": "application/octet-stream"}


@pytest.fixture
def image(api):
    return "images/" + api.post("image", "images", {"disk_format": "raw", "container_format": "bare"})["id"]


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        moved = {"/moved": "/whole", "/away": "http://example.invalid/whole"}.get(self.path)
        self.send_response(302 if moved else 404 if self.path == "/lacking" else 200)
        self.send_header("Location", moved)
        self.send_header("Content-Length", len(DATA) + (self.path == "/short"))
        self.end_headers()
        self.wfile.write(DATA)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site():
    with HTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def contacted(monkeypatch):
    """The hosts that were looked up. Any but loopback fails before a packet leaves."""
    hosts, look_up = [], socket.getaddrinfo

    def only_loopback(host, *arguments):
        hosts.append(host)
        if host != "127.0.0.1":
            raise OSError("not loopback")
        return look_up(host, *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    return hosts


def imported(api, image, url):
    api.post("image", f"{image}/import", {"method": {"name": "web-download", "uri": url}})
    return eventually(lambda: (found := api.one("image", image))["status"] != "importing" and found)


@pytest.mark.parametrize(
    "body", [lambda: DATA, lambda: io.BytesIO(DATA), lambda: iter([DATA[:9], b"", DATA[9:]])]
)
def test_any_kind_of_body_uploads_and_streams_back(api, image, body):
    api.put("image", f"{image}/file", data=body(), headers=BYTES)
    assert api.one("image", image)["os_hash_value"] == hashlib.sha512(DATA).hexdigest()
    assert b"".join(api.request("GET", "image", f"{image}/file", stream=True).iter_content(1000)) == DATA


def test_a_large_image_keeps_its_checksum_but_not_its_bytes(api, image, monkeypatch):
    monkeypatch.setattr(web, "KEPT_IMAGE_BYTES", 100)
    api.put("image", f"{image}/file", data=DATA, headers=BYTES)
    found = api.one("image", image)
    assert (found["size"], found["checksum"]) == (len(DATA), hashlib.md5(DATA).hexdigest())
    assert api.request("GET", "image", f"{image}/file").status_code == 501


@pytest.mark.parametrize(
    ("path", "size"),
    [("/whole", len(DATA)), ("/moved", len(DATA)), ("/lacking", None), ("/short", None), ("/away", None)],
)
def test_loopback_is_really_fetched(api, image, site, contacted, path, size):
    found = imported(api, image, site + path)
    assert (found["status"], found["size"]) == ("active" if size else "queued", size)
    assert set(contacted) == {"127.0.0.1"}


@pytest.mark.parametrize("url", ["https://example.invalid/i", "http://127.0.0.1@example.invalid/i"])
def test_any_other_host_is_only_pretended(api, image, contacted, url):
    assert imported(api, image, url)["status"] == "active"
    assert contacted == []
