"""A web server on loopback, for images and templates. Import `web` into a conftest.py to get the fixture."""

import base64
import functools
import struct
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def qcow2(label=""):
    """An empty 1 MiB image that Glance and qemu-img accept. `label` makes its checksum differ."""
    cluster = 512
    header = b"QFI\xfb" + struct.pack(
        ">IQIIQIIQQIIQ", 3, 0, 0, 9, 2**20, 0, 32, 3 * cluster, cluster, 1, 0, 0
    )
    header += struct.pack(">QQQII", 0, 0, 0, 4, 104)
    clusters = [header, struct.pack(">Q", 2 * cluster), struct.pack(">4H", 1, 1, 1, 1), b"", label.encode()]
    return b"".join(part.ljust(cluster, b"\0") for part in clusters)


@dataclass
class Page:
    content: bytes
    login: str | None = None  # "user:password"
    redirect: str | None = None
    sized: bool = True  # whether it has a Content-Length
    cut_at: int | None = None  # hang up after so many bytes
    hold_at: int | None = None  # pause after so many bytes, until `Web.release`


class Web:
    """`url = web.serve("/disk.img", b"...")`. `requests` lists (path, headers); any other path is a 404."""

    def __init__(self):
        self.pages, self.requests = {}, []
        self.holding, self._released = threading.Event(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, self))
        self._server.handle_error = lambda *_: None  # clients hang up on purpose
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def url(self, path, host="127.0.0.1"):
        """The lab's Glance refuses the host `localhost`, so an image there has to be streamed."""
        return f"http://{host}:{self._server.server_port}{path}"

    def serve(self, path, content=b"", host="127.0.0.1", **options):
        self.pages[path] = Page(content, **options)
        return self.url(path, host)

    def release(self):
        self._released.set()

    def close(self):
        self.release()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, web, *arguments):
        self.web = web
        super().__init__(*arguments)

    def do_GET(self):
        self.web.requests.append((self.path, dict(self.headers)))
        page = self.web.pages.get(self.path.partition("?")[0])
        if page is None:
            return self.send_error(404)
        login = page.login and f"Basic {base64.b64encode(page.login.encode()).decode()}"
        if login and self.headers["Authorization"] != login:
            return self.send_error(401)
        self.send_response(302 if page.redirect else 200)
        if page.redirect:
            self.send_header("Location", page.redirect)
        if page.sized:
            self.send_header("Content-Length", str(len(page.content)))
        self.end_headers()
        content = memoryview(page.content)[: page.cut_at]
        self.wfile.write(content[: page.hold_at])
        if page.hold_at is not None:
            self.web.holding.set()
            self.web._released.wait()
            self.wfile.write(content[page.hold_at :])
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    server = Web()
    yield server
    server.close()


@functools.cache
def _lasting_web():
    return Web()


def image_url(label=""):
    """The URL of a small qcow2 image, served until the process ends. For where no fixture can be had."""
    return _lasting_web().serve(f"/image{label}.qcow2", qcow2(label))
