"""A proxy on loopback that makes the lab seem far away."""

import http.client
import os
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import urlsplit

HOP_BY_HOP = ("connection", "transfer-encoding", "content-length", "keep-alive")


@contextmanager
def distant_cloud(delay):
    """Gives the environment that sends a client through it, and a list that gains (began, ended) per request."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1

        def forward(self):
            began, url = time.monotonic(), urlsplit(self.path)
            if url.hostname != "127.0.0.1":
                return self.send_error(403)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            time.sleep(delay)
            with closing(http.client.HTTPConnection(url.netloc, timeout=300)) as connection:
                connection.request(self.command, f"{url.path}?{url.query}", body, dict(self.headers))
                reply = connection.getresponse()
                content = reply.read()
            spans.append((began, time.monotonic()))
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() not in HOP_BY_HOP:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield (
                {"http_proxy": f"http://127.0.0.1:{server.server_port}", "no_proxy": "", "NO_PROXY": ""},
                spans,
            )
        finally:
            server.shutdown()


@contextmanager
def far_away(delay):
    """For this process and those that it starts."""
    with distant_cloud(delay) as (environment, spans), patch.dict(os.environ, environment):
        yield
    assert spans, "the proxy was not used"


def round_trips(spans):
    """The most requests of which each began after the one before had ended."""
    count, free_at = 0, 0.0
    for began, ended in sorted(spans, key=lambda span: span[1]):
        if began >= free_at:
            count, free_at = count + 1, ended
    return count
