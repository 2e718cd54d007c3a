"""The sandbox on a loopback port, for other clients."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from hotplate.model.errors import HotplateError, OperationError
from .catalog import identity
from .dispatch import Dropped, encoded, exchange
from .store import Store
from .web import Refusal, Reply

HOST = "127.0.0.1"
CHUNK_BYTES = 2**20


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, db: Store, port: int = 0) -> None:
        self.db = db
        try:
            super().__init__((HOST, port), Handler)
        except OSError as error:
            hint = "give another --port, or none to take any that is free"
            raise OperationError(f"cannot listen on {HOST}:{port}: {error.strerror}", hint=hint) from None
        self.origin = f"http://{HOST}:{self.server_address[1]}"

    def server_bind(self) -> None:
        """Without the look-up of its own name, which can take seconds."""
        TCPServer.server_bind(self)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def _answer(self) -> None:
        try:
            body = self.body()
            reply = exchange(
                self.server.db, self.command, self.server.origin + self.path, dict(self.headers), body
            )
            deque(body, maxlen=0)  # what a refusal left unread must not pass for the next request
        except (Dropped, EOFError):
            self.close_connection = True
            return
        except HotplateError as error:
            reply = encoded(identity().error(Refusal(500, str(error))))
        self.send(reply)

    def send(self, reply: Reply) -> None:
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def body(self) -> Iterator[bytes]:
        try:
            if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
                yield from self._read(int(self.headers.get("Content-Length") or 0))
                return
            while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
                yield from self._read(size)
                self.rfile.readline(1024)
            self.rfile.readline(1024)
        except ValueError:
            raise EOFError from None

    def _read(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if not (chunk := self.rfile.read(min(size, CHUNK_BYTES))):
                raise EOFError
            size -= len(chunk)
            yield chunk

    def log_message(self, format: str, *args: Any) -> None:
        pass
