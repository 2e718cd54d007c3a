"""What stands between a user and a cloud, on loopback: a TLS front with path prefixes, and a forward proxy.

Each passes traffic only to the servers that it was made for, and notes what it saw.
"""

import base64
import http.client
import json
import re
import select
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HOST = "127.0.0.1"
_OF_ONE_HOP = ("connection", "content-length", "transfer-encoding", "host", "accept-encoding", "keep-alive")


def make_certificates(folder):
    """ca.pem, and NAME.pem with NAME.key for `server` and `client`, which it signed, and for `stranger`."""

    def make(name, *more):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("ca", "-addext", "keyUsage=keyCertSign")
    make("stranger")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("server", *signed, "-addext", f"subjectAltName=IP:{HOST}")
    make("client", *signed)
    return folder


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__((HOST, 0), handler)
        self.seen, self.closing = [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        pass  # clients hang up on purpose

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length") or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def ask(self, port, path, body):
        upstream = http.client.HTTPConnection(HOST, port, timeout=300)
        try:
            headers = {key: value for key, value in self.headers.items() if key.lower() not in _OF_ONE_HOP}
            upstream.request(self.command, path or "/", body or None, headers)
            reply = upstream.getresponse()
            return reply.status, reply.getheaders(), reply.read()
        finally:
            upstream.close()

    def reply(self, status, headers=(), body=b""):
        self.send_response_only(status)
        for key, value in headers:
            if key.lower() not in _OF_ONE_HOP:
                self.send_header(key, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        self.relay()

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET


@dataclass
class Seen:
    method: str
    interface: str
    port: int  # the service's own
    path: str
    size: int
    version: str  # the microversion's header
    client: str | None  # the name in its certificate
    peer: int  # the port that it came from


class Front(_Server):
    """Serves the cloud at `auth_url` under /INTERFACE/v1/PORT, and says so in catalogs and links.

    `answer(seen)` may give (status, headers, body) in the service's place. The next `cuts` handshakes are cut.
    `edit(catalog)` may change each login's catalog.
    """

    def __init__(self, auth_url, certificates=None, *, wants_client=False):
        self.tls, self.cuts, self.connections = None, 0, 0
        self.hangs_up = False  # after the handshake, as when a reset overtakes the alert of TLS 1.3
        self.answer = self.edit = lambda _: None
        if certificates:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
            self.tls.load_verify_locations(certificates / "ca.pem")
            self.tls.verify_mode = ssl.CERT_REQUIRED if wants_client else ssl.CERT_NONE
        self.ports = {urlsplit(auth_url).port}
        super().__init__(_FrontHandler)
        self.origin = f"{'https' if self.tls else 'http'}://{HOST}:{self.server_port}"
        self.auth_url = self.moved(auth_url, "login")

    def moved(self, text, interface):
        text = text.replace(f"http://{HOST}:", "\0")
        return re.sub(r"\0(\d+)", lambda found: self._place(int(found[1]), interface), text)

    def _place(self, port, interface):
        return f"{self.origin}/{interface}/v1/{port}" if port in self.ports else f"http://{HOST}:{port}"

    def finish_request(self, connection, address):
        self.connections += 1
        if self.cuts:
            self.cuts -= 1
            connection.recv(4096)
        elif self.tls:
            with self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False) as secured:
                try:
                    secured.do_handshake()
                except ssl.SSLError:  # closing over unread bytes would send a reset ahead of the alert
                    while socket.socket.recv(secured, 4096):
                        pass
                    return
                if self.hangs_up:
                    secured.recv(4096)
                else:
                    super().finish_request(secured, address)
        else:
            super().finish_request(connection, address)


class _FrontHandler(_Relay):
    def relay(self):
        front, body = self.server, self.body()
        match = re.fullmatch(r"/(\w+)/v1/(\d+)(.*)", self.path)
        if not match or int(match[2]) not in front.ports:
            return self.reply(404, body=b"<html>No such route</html>")
        certificate = front.tls and self.connection.getpeercert()
        client = certificate["subject"][0][0][1] if certificate else None
        version = self.headers.get("OpenStack-API-Version", "")
        seen = Seen(
            self.command,
            match[1],
            int(match[2]),
            match[3],
            len(body),
            version,
            client,
            self.client_address[1],
        )
        front.seen.append(seen)
        status, headers, content = front.answer(seen) or self.ask(seen.port, seen.path, body)
        if content.startswith(b'{"token"'):
            content = self.with_catalog(json.loads(content))
        elif content.startswith(b'{"version'):
            content = front.moved(content.decode(), seen.interface).encode()
        return self.reply(status, headers, content)

    def with_catalog(self, document):
        front, catalog = self.server, document["token"].get("catalog", [])
        for service in catalog:
            for endpoint in service["endpoints"]:
                if urlsplit(endpoint["url"]).hostname == HOST:
                    front.ports.add(urlsplit(endpoint["url"]).port)
                    endpoint["url"] = front.moved(endpoint["url"], endpoint["interface"])
        front.edit(catalog)
        return json.dumps(document).encode()


class ForwardProxy(_Server):
    """For HTTPS_PROXY and HTTP_PROXY. It leads only to `front`. `peers` are the ports that its tunnels come from."""

    def __init__(self, front, login=None):
        self.target, self.login, self.peers = f"{HOST}:{front.server_port}", login, set()
        super().__init__(_ProxyHandler)
        self.url = f"http://{f'{login}@' if login else ''}{HOST}:{self.server_port}"


class _ProxyHandler(_Relay):
    def is_refused(self, target):
        proxy = self.server
        proxy.seen.append((self.command, self.path))
        login = proxy.login and f"Basic {base64.b64encode(proxy.login.encode()).decode()}"
        status = 407 if self.headers["Proxy-Authorization"] != login else 403 if target != proxy.target else 0
        if status:
            self.reply(status)
        return status

    def relay(self):
        url, body = urlsplit(self.path), self.body()
        if not self.is_refused(url.netloc):
            self.reply(*self.ask(url.port, self.path.partition(url.netloc)[2], body))

    def do_CONNECT(self):
        self.close_connection = True
        if self.is_refused(self.path):
            return
        with socket.create_connection((HOST, int(self.path.rpartition(":")[2]))) as far, suppress(OSError):
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.server.peers.add(far.getsockname()[1])
            self.send_response_only(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while not self.server.closing.is_set():
                for source in select.select([*other], [], [], 0.2)[0]:
                    if not (data := source.recv(2**16)):
                        return
                    other[source].sendall(data)
