"""Everything that happens to a request before and after its route."""

import asyncio
import logging
import time
import traceback
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, fail_after, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from hotplate import Caller, HotplateError, InputError, NotAdmitted, OperationError, Refused
from .. import metrics
from ..ledger.database import Unavailable
from ..service import Service
from ..wording import explain
from .calls import Call, Refusal, Route, reply
from .rates import Rate

log = logging.getLogger("hotplate.serve")
FAILURES_A_SECOND = 5  # of one address, in tokens and signal keys that turn out wrong
SIGNAL_BYTES, BODY_SECONDS = 1 << 20, 60
# Threads. More would only share the one interpreter, and hold more memory.
READERS, PLANNERS, ADMITTERS = 16, 8, 8


class Door:
    def __init__(self, service: Service) -> None:
        self._service, self._options = service, service.options
        self._rate, self._failures = Rate(service.options.max_rate), Rate(FAILURES_A_SECOND)
        self._readers, self._planners, self._admitters = map(CapacityLimiter, (READERS, PLANNERS, ADMITTERS))
        self._shares: WeakValueDictionary[tuple[str, bool], asyncio.Semaphore] = WeakValueDictionary()

    async def answer(self, route: Route, request: Request) -> Response:
        began = time.monotonic()
        try:
            response = await self._pass(route, request)
        except Refusal as refusal:
            response = refusal.reply()
        except HotplateError as error:
            response = _refusal_for(error).reply()
        except Exception as error:  # its text and its locals may hold secrets
            log.error(
                "unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            )
            response = Refusal(500, f"unexpected {type(error).__name__}; this is a fault in Hotplate").reply()
        name, seconds = (
            f"{request.method} {route.path.removeprefix('/v1/{project}')}",
            time.monotonic() - began,
        )
        metrics.REQUESTS.labels(name, response.status_code).observe(seconds)
        path = route.path if route.is_open else request.scope["raw_path"].decode("ascii", "replace")
        level = logging.DEBUG if request.method == "GET" and response.status_code < 500 else logging.INFO
        log.log(level, "%s %s %s: %s", self._address(request), request.method, path, response.status_code)
        return response

    async def _pass(self, route: Route, request: Request) -> Response:
        # Many share the address of an Aodh or a Horizon, so it counts apart for each stack or project.
        names = request.path_params
        asker = f"{self._address(request)} {names.get('project') or names.get('stack') or route.path}"[:200]
        is_signal = route.is_open and route.writes
        caller = None if route.is_open else await self._admit(route, request, asker)
        if self._rate.is_spent(key := caller.project_id if caller else asker):
            raise Refusal(429, f"the limit is {self._options.max_rate} requests a second")
        self._rate.spend(key)
        if is_signal and "stack" in names:
            self._refuse_if_failing(asker)
        line = self._planners if route.plans else self._readers
        share = self._shares.setdefault(
            (key, route.plans), asyncio.Semaphore(self._service.share_of(int(line.total_tokens)))
        )
        async with share:  # before its body is read, so that those that wait hold no memory
            data = await _read(request, SIGNAL_BYTES if route.is_open else self._options.max_body << 20)
            origin = (self._options.proxy_url or str(request.base_url)).rstrip("/")
            call = Call(self._service, request.method, origin, names, request.query_params, data, caller)

            def answer() -> Response:
                body = route.answer(call)
                return body if isinstance(body, Response) else reply(body)

            try:
                return await to_thread.run_sync(answer, limiter=line)
            except Refusal as refusal:
                if is_signal and refusal.status == 404:
                    self._failures.spend(asker)
                raise

    async def _admit(self, route: Route, request: Request, asker: str) -> Caller:
        gate, token = self._service.gate, request.headers.get("x-auth-token", "")
        try:
            if gate.knows(token):
                caller = gate.admit(token)
            else:
                self._refuse_if_failing(asker)
                caller = await to_thread.run_sync(gate.admit, token, limiter=self._admitters)
        except NotAdmitted:
            self._failures.spend(asker)
            raise
        if request.path_params["project"] != caller.project_id:
            raise Refusal(403, "the token is for another project than the one in the URL", "Forbidden")
        if not (self._service.serves_all or caller.project_id == gate.own.project_id):
            raise Refusal(403, "this server is for another project", "Forbidden")
        if route.writes and not self._service.may_write(caller):
            raise Refusal(
                403, f"this takes one of the roles {', '.join(self._options.write_roles)}", "Forbidden"
            )
        return caller

    def _refuse_if_failing(self, asker: str) -> None:
        if self._failures.is_spent(asker):
            raise Refusal(429, "too many requests from your address have had a wrong token or key")

    def _address(self, request: Request) -> str:
        """Only the last hop is the proxy's own word."""
        hops = ",".join(request.headers.getlist("x-forwarded-for")) if self._options.proxy_url else ""
        return hops.rpartition(",")[2].strip()[:64] or (request.client.host if request.client else "")


async def _read(request: Request, most: int) -> bytes:
    too_large = Refusal(413, f"the body is over the limit of {most >> 20} MiB", "RequestLimitExceeded")
    if int(request.headers.get("content-length") or 0) > most:
        raise too_large
    data = bytearray()
    try:
        with fail_after(BODY_SECONDS):
            async for piece in request.stream():
                data += piece
                if len(data) > most:
                    raise too_large
    except TimeoutError:
        raise Refusal(408, f"the body took more than {BODY_SECONDS} s") from None
    except ClientDisconnect:
        raise Refusal(400, "the body was cut short") from None
    return bytes(data)


def _refusal_for(error: HotplateError) -> Refusal:
    if isinstance(error, NotAdmitted):
        return Refusal(401, str(error), "NotAuthenticated")
    if isinstance(error, Unavailable):
        log.error("%s", error)
        return Refusal(503, "the server cannot use its database")
    return refusal_of(error)


def refusal_of(error: HotplateError, texts: dict[str, str] | None = None) -> Refusal:
    """`texts` are the files that were sent, by which a problem is placed."""
    text = explain(error.problems, texts or {})
    if isinstance(error, InputError | Refused) or (isinstance(error, OperationError) and error.had_no_effect):
        return Refusal(400, text, "StackValidationFailed")
    return Refusal(503, text)
