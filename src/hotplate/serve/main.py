"""Starts the server, and runs it until a signal ends it."""

import gc
import ipaddress
import logging
import signal
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import hotplate
from hotplate import InputError, OperationError
from . import routes  # noqa: F401 (they add themselves)
from .options import Options
from .service import Service
from .web.calls import ROUTES, Refusal
from .web.door import Door

MOST_CONNECTIONS = 2000
STOP_SECONDS = 20


def serve(options: Options, on_ready: Callable[[str, Service], None]) -> None:
    hotplate.confine(options.allow_urls)
    with _listener(options) as listener:
        service = Service(options)
        config = uvicorn.Config(
            _application(service),
            ssl_certfile=options.tls_cert,
            ssl_keyfile=options.tls_key,
            log_config=None,
            access_log=False,  # it would show the keys in signals' URLs
            proxy_headers=False,
            server_header=False,
            ws="none",
            limit_concurrency=MOST_CONNECTIONS,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        _start_logging()
        gc.freeze()
        gc.set_threshold(10_000, 10, 10)
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn passes them on once it has stopped
            signal.signal(number, lambda *_: server.handle_exit(number, None))  # noqa: B023
        server = uvicorn.Server(config)
        host, port = listener.getsockname()[:2]
        on_ready(
            f"http{'s' * bool(options.tls_cert)}://{f'[{host}]' if ':' in host else host}:{port}", service
        )
        server.run([listener])
        service.ledger.database.close()
        if not server.started and not server.should_exit:
            raise OperationError("the server could not start")


def _application(service: Service) -> Starlette:
    @asynccontextmanager
    async def lifespan(application: Starlette) -> AsyncIterator[None]:
        async with service.jobs.running():
            yield

    async def unrouted(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return Refusal(error.status_code, f"Heat's API has no {request.method} at this path").reply()

    door = Door(service)
    table = [
        Route(each.path, partial(door.answer, each), methods=each.methods)
        for each in sorted(ROUTES, key=lambda each: each.rank)
    ]
    application = Starlette(routes=table, lifespan=lifespan, exception_handlers={HTTPException: unrouted})
    application.router.redirect_slashes = False
    return application


def _listener(options: Options) -> socket.socket:
    host, _, port = options.listen.rpartition(":")
    if not (host := host.strip("[]")) or not (port.isascii() and port.isdecimal() and int(port) < 65536):
        raise InputError(f"--listen takes HOST:PORT, such as 127.0.0.1:8004, and not '{options.listen}'")
    _check_protection(options)
    try:
        family, _, _, _, address = socket.getaddrinfo(host, int(port), type=socket.SOCK_STREAM)[0]
        if not (ipaddress.ip_address(address[0]).is_loopback or options.tls_cert or options.proxy_url):
            raise InputError(
                f"{host} is not loopback, and tokens would reach it in the clear",
                hint="give --tls-cert and --tls-key, or --proxy-url if a proxy in front of it ends TLS",
            )
        listener = socket.create_server(address[:2], family=family, backlog=MOST_CONNECTIONS)
    except OSError as error:
        raise OperationError(f"cannot listen on {options.listen}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_protection(options: Options) -> None:
    if options.tls_key and not options.tls_cert:
        raise InputError("--tls-key goes with --tls-cert")
    if options.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(options.tls_cert, options.tls_key, "")
        except OSError as error:
            hint = "give a certificate and its key in PEM form, the key with no passphrase"
            raise InputError(
                f"cannot use the certificate {options.tls_cert}: {error.strerror}", hint=hint
            ) from None
    if options.proxy_url is not None:
        parts = urlsplit(options.proxy_url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or "/v1" in parts.path:
            raise InputError(
                "--proxy-url takes the URL that clients use, without /v1, such as https://heat.example.com"
            )


def _start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    is_debugging = logging.getLogger("hotplate").isEnabledFor(logging.DEBUG)
    own = logging.DEBUG if is_debugging else logging.INFO
    for name, level in (
        ("hotplate.serve", own),
        ("uvicorn", logging.WARNING),
        ("procrastinate", logging.CRITICAL),
    ):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)
