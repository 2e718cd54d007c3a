"""One authenticated HTTP exchange, with the retries that are safe for it."""

import asyncio
import json
import logging
import random
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.scrub import masked
from hotplate.model.values import Json
from . import patience
from .errors import ApiError, Intercepted, api_error, is_services_own
from .failures import PROXY_LOGIN_HINT, RATE_LIMITED, NoReply, diagnose, is_rate_limit, retry_after
from .login import Grant, KeystoneDown, Login
from .throttle import Throttle

if TYPE_CHECKING:
    import requests

T = TypeVar("T")
log = logging.getLogger("hotplate.http")

ATTEMPTS = 6
NOT_FOUND_ATTEMPTS = 3  # a proxy that has no route to a service seldom finds one
RATE_LIMITED_ATTEMPTS = 20
CONNECT_SECONDS = 15.0


@dataclass(frozen=True)
class Request:
    service: str
    method: str
    locate: Callable[[], str]  # gives its URL, which a new catalog may change
    label: str  # for messages: the method and the path, without the query
    headers: Mapping[str, str] = field(default_factory=dict)
    # A function gives a fresh stream for each attempt, since a used one cannot be sent again.
    body: bytes | Callable[[], Any] | None = None
    repeatable: bool = True
    sink: Callable[["requests.Response"], None] | None = None  # takes a successful reply as a stream
    anonymous: bool = False  # sent without our token, so a 401 is about the request itself
    may_redirect: bool = False
    own_headers: tuple[str, ...] = ()  # see `Service`
    is_open: bool = False  # the service answers it whatever the token

    @property
    def kind(self) -> str:
        """The same for requests that should take about as long, whichever object they are for."""
        parts = self.label.split("/")
        return f"{self.service} {'/'.join(parts[:2])} {len(parts)}"


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    content: bytes

    def json(self) -> Any:
        return json.loads(self.content) if self.content.strip() else {}


class Wire:
    """`transport` is a requests adapter that takes the place of the network."""

    def __init__(
        self, login: Login, parallel: int, transport: Any, pause: float, is_prompt: Callable[[], bool]
    ) -> None:
        import requests

        self._login = login
        self._pause, self._is_prompt = pause, is_prompt
        self._http = requests.Session()
        self._direct = transport is not None
        self._http.trust_env = not self._direct
        adapter = transport or requests.adapters.HTTPAdapter(pool_connections=16, pool_maxsize=parallel)
        for scheme in ("http://", "https://"):
            self._http.mount(scheme, adapter)
        self._adapter = adapter
        self._environment: dict[tuple[str, ...], Any] = {}
        self._pool = ThreadPoolExecutor(parallel + 1, thread_name_prefix="hotplate-http")
        self._logging_in = asyncio.Lock()
        self.throttle = Throttle(parallel)
        self.requests: Counter[str] = Counter()
        self.grant: Grant
        self.has_served = login.served()  # the services that have taken our token
        self._patience = patience.Patience()
        self._silent: dict[str, NoReply] = {}  # those that were asked briefly, in vain
        self._spare: dict[tuple[str, str], Reply] | None = None

    async def open(self, *, fresh: bool = False) -> None:
        # Whoever turns verification off is told once, by `Cloud`, and not for each request.
        warnings.filterwarnings("ignore", "Unverified HTTPS request")
        self.grant = await self._log_in(fresh)
        self.grant.check_files()

    async def refresh_catalog(self) -> None:
        """The one that came with a cached token may be hours old."""
        if self.grant.is_cached and not patience.is_brief():
            await self._log_in_again(self.grant.token)

    def remember(self, service: str, versions: list[str]) -> None:
        if self.grant.versions.get(service) != versions:
            self.grant.versions[service] = versions
            self._login.keep(self.grant)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._http.close()

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    @contextmanager
    def reading_twice(self) -> Iterator[None]:
        """For work that goes over the same objects twice. A reply is reused only once, so polls still advance."""
        self._spare = {}
        try:
            yield
        finally:
            self._spare = None

    async def send(self, request: Request) -> Reply:
        """Raises ApiError for a refusal, and Uncertain if a request that must not be repeated got no answer."""
        spare = self._spare
        if spare is None or request.sink:
            return await self._send(request)
        if request.method != "GET":
            spare.clear()
            return await self._send(request)
        if (key := (request.locate(), repr(request.headers))) in spare:
            return spare.pop(key)
        spare[key] = reply = await self._send(request)
        return reply

    async def _send(self, request: Request) -> Reply:
        failures = limited = logins = 0
        is_brief = patience.is_brief()
        while True:
            outcome, token, began = await self._attempt(request)
            if isinstance(outcome, Reply):
                if outcome.status < 400:
                    return outcome
                error: OperationError = api_error(
                    request.service, request.label, outcome.status, outcome.content
                )
                # If others take this token, a service that does not has a fault of its own.
                is_sound = token == self.grant.token and (self.has_served or not self.grant.is_cached)
                if (
                    outcome.status == 401
                    and logins < 2
                    and not (request.anonymous or (is_brief and is_sound))
                ):
                    logins += 1
                    await self._log_in_again(token)
                    continue
                reached, pause = True, retry_after(outcome.headers)
                is_limited = is_rate_limit(outcome.status, outcome.headers)
                if is_limited and limited < RATE_LIMITED_ATTEMPTS and not is_brief:
                    limited += 1
                    self.throttle.push_back(began, pause or self._backoff(limited))
                    continue
                # Ceph makes a project's account at its first request, and refuses those that race to do so.
                is_race = outcome.status == 409 and request.method in ("GET", "HEAD")
                if (error.had_no_effect and not is_race) or outcome.status == 501:
                    raise error
            else:
                kind = Intercepted if outcome.status else OperationError
                error, reached, pause = kind(outcome.message, hint=outcome.hint), outcome.reached, None
                error.had_no_effect = not (reached or request.repeatable)
                if isinstance(error, Intercepted):
                    error.status = outcome.status
                if outcome.is_final:
                    raise error
            if reached and not request.repeatable:
                doubt = Uncertain(error.problems)
                doubt.pause = pause or self._backoff(1)
                raise doubt
            failures += 1
            if is_brief or failures >= (NOT_FOUND_ATTEMPTS if outcome.status == 404 else ATTEMPTS):
                raise error
            if failures == 2 and isinstance(outcome, NoReply):  # the service may have moved
                with suppress(OperationError):
                    await self.refresh_catalog()
            await asyncio.sleep(pause or self._backoff(failures))

    def _backoff(self, attempt: int) -> float:
        return float(min(30.0, self._pause * 2 ** (attempt - 1)) * random.uniform(0.75, 1.25))

    async def _attempt(self, request: Request) -> tuple[Reply | NoReply, str, float]:
        async with self.throttle.turn(request.service):
            token, began, url = self.grant.token, time.monotonic(), request.locate()
            is_brief = patience.is_brief()
            if is_brief and request.service in self._silent:
                return self._silent[request.service], token, began
            self.requests[request.service] += 1
            is_stream = callable(request.body) or request.sink
            timeout = min(self.grant.timeout, patience.MOST_SECONDS) if is_brief else self.grant.timeout
            exchange = partial(self._exchange, request, url, token, timeout)
            if self._is_prompt() and not is_stream:
                await asyncio.sleep(0)
                outcome = exchange()
            elif is_brief:
                outcome = await self._patience.wait(exchange) or self._give_up_on(request)
            else:
                outcome = await self.in_thread(exchange)
            status, seconds = outcome.status or "no reply", time.monotonic() - began
            if log.isEnabledFor(logging.DEBUG):
                log.debug("%s %s: %s in %.3f s", request.service, masked(request.label), status, seconds)
            if isinstance(outcome, Reply) and not is_stream:
                self._patience.note(seconds)
                if outcome.status < 300 and not (request.anonymous or request.is_open):
                    self.has_served.add(request.service)
                if not is_brief:
                    self.throttle.answered(request.kind, began)
            return outcome, token, began

    def _give_up_on(self, request: Request) -> NoReply:
        message = f"{request.service} did not answer {request.label} within {self._patience.seconds:.2g} s"
        return self._silent.setdefault(request.service, NoReply(message, reached=True))

    def _exchange(self, request: Request, url: str, token: str, timeout: float) -> Reply | NoReply:
        import requests
        import urllib3

        headers = {"Accept": "application/json", "User-Agent": "hotplate", **request.headers}
        body = request.body() if callable(request.body) else request.body
        if not request.anonymous:
            headers["X-Auth-Token"] = token
        prepared = requests.PreparedRequest()  # its URL is quoted already, and it has no cookies or hooks
        prepared.method, prepared.url = request.method, url
        prepared.prepare_headers(headers)
        prepared.prepare_body(body, None)
        try:
            # Straight to the adapter: no redirect is followed, so the token stays with the catalog's endpoints.
            reply = self._adapter.send(
                prepared,
                # Sending a body is bound by the first limit, so a stream needs the long one there too.
                timeout=(timeout if callable(request.body) else min(CONNECT_SECONDS, timeout), timeout),
                **self._settings_for(url),
            )
            with reply:
                if request.sink and reply.status_code < 300:
                    request.sink(reply)
                    return Reply(reply.status_code, reply.headers, b"")
                answer = Reply(reply.status_code, reply.headers, reply.content)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            is_new = request.service not in self.has_served
            return diagnose(error, request.service, request.label, url, timeout, is_new=is_new)
        if answer.status == 407:
            message = f"the proxy answered 407 to a request for {request.service}"
            return NoReply(message, reached=False, hint=PROXY_LOGIN_HINT, is_final=True)
        if 300 < answer.status < 400 and not request.may_redirect:
            raise OperationError(f"{request.service} redirected {request.label}, which is never followed")
        if not is_services_own(request.own_headers, answer.status, answer.headers, answer.content):
            what = "a web page" if answer.content.lstrip()[:1] == b"<" else "a reply"
            message = f"{request.service} answered {request.label} with {what} that is not its own"
            return NoReply(
                f"{message} ({answer.status}), as a proxy would", reached=True, status=answer.status
            )
        return answer

    def proxy_for(self, url: str) -> str | None:
        """Its host and port, without its login."""
        from requests.utils import select_proxy

        proxy = select_proxy(url, self._settings_for(url)["proxies"])
        return proxy.rpartition("@")[2].rpartition("://")[2].rstrip("/") if proxy else None

    async def published(self, service: str, url: str) -> Json:
        """A document that needs no token, or nothing if it is hidden. An outage is raised."""
        request = Request(service, "GET", lambda: url, "GET /", may_redirect=True, is_open=True)
        try:
            document = (await self.send(request)).json()
        except ApiError as error:
            if not error.had_no_effect or error.status in RATE_LIMITED:
                raise
            return {}
        except (Intercepted, ValueError):
            return {}
        return document if isinstance(document, dict) else {}

    def _settings_for(self, url: str) -> Any:
        """Proxies and certificates. Reading them from the environment is slow, so it is done once a host."""
        if (host := urlsplit(url)[:2]) not in self._environment:
            cert: Any = tuple(self.grant.cert) if isinstance(self.grant.cert, list) else self.grant.cert
            self._environment[host] = self._http.merge_environment_settings(
                url, {}, True, self.grant.verify, cert
            )
        return self._environment[host]

    async def _log_in(self, fresh: bool) -> Grant:
        """It changes nothing, so it is tried as often as a read."""
        if not fresh and (grant := self._login.at_hand()):
            return grant
        attempt, failures = partial(self._login.grant, self._http, fresh=fresh), 0
        if patience.is_brief():
            if grant := await patience.Patience().wait(attempt):
                return grant
            raise OperationError(f"Keystone did not answer the login within {patience.MOST_SECONDS:g} s")
        while True:
            try:
                return await self.in_thread(attempt)
            except KeystoneDown as error:
                failures += 1
                if failures >= ATTEMPTS:
                    raise
                await asyncio.sleep(error.pause or self._backoff(failures))

    async def _log_in_again(self, refused_token: str) -> None:
        async with self._logging_in:
            if self.grant.token != refused_token:
                return
            self.requests["identity"] += 1
            grant = await self._log_in(fresh=True)
            if (grant.project_id, grant.user_id) != (self.grant.project_id, self.grant.user_id):
                raise OperationError(
                    "the credentials now lead to another project or user", hint="run it again"
                )
            grant.versions = self.grant.versions
            self.grant = grant
