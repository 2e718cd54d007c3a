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
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.scrub import masked
from .errors import Intercepted, api_error, is_services_own
from .login import Grant, Login
from .throttle import Throttle

if TYPE_CHECKING:
    import requests

T = TypeVar("T")
log = logging.getLogger("hotplate.http")

ATTEMPTS = 6
NOT_FOUND_ATTEMPTS = 3  # a proxy that has no route to a service seldom finds one
RATE_LIMITED_ATTEMPTS = 20
LONGEST_PAUSE = 120.0
CONNECT_SECONDS = 15.0


@dataclass(frozen=True)
class Request:
    service: str
    method: str
    url: str
    label: str  # for messages: the method and the path, without the query
    headers: Mapping[str, str] = field(default_factory=dict)
    # A function gives a fresh stream for each attempt, since a used one cannot be sent again.
    body: bytes | Callable[[], Any] | None = None
    repeatable: bool = True
    sink: Callable[["requests.Response"], None] | None = None  # takes a successful reply as a stream
    anonymous: bool = False  # sent without our token, so a 401 is about the request itself
    may_redirect: bool = False
    own_headers: tuple[str, ...] = ()  # see `Service`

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
        self._environment: dict[str, Any] = {}
        self._pool = ThreadPoolExecutor(parallel + 1, thread_name_prefix="hotplate-http")
        self._logging_in = asyncio.Lock()
        self.throttle = Throttle(parallel)
        self.requests: Counter[str] = Counter()
        self.grant: Grant
        self._spare: dict[tuple[str, str], Reply] | None = None

    async def open(self) -> None:
        # Whoever turns verification off is told once, by `Cloud`, and not for each request.
        warnings.filterwarnings("ignore", "Unverified HTTPS request")
        self.grant = await self.in_thread(lambda: self._login.grant(self._http))
        self.grant.check_files()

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
        if (key := (request.url, repr(request.headers))) in spare:
            return spare.pop(key)
        spare[key] = reply = await self._send(request)
        return reply

    async def _send(self, request: Request) -> Reply:
        failures = limited = logins = 0
        while True:
            outcome, token, began = await self._attempt(request)
            if isinstance(outcome, Reply):
                if outcome.status < 400:
                    return outcome
                error: OperationError = api_error(
                    request.service, request.label, outcome.status, outcome.content
                )
                if outcome.status == 401 and logins < 2 and not request.anonymous:
                    logins += 1
                    await self._log_in_again(token)
                    continue
                if outcome.status == 429 and limited < RATE_LIMITED_ATTEMPTS:
                    limited += 1
                    self.throttle.push_back(began, _retry_after(outcome) or self._backoff(limited))
                    continue
                if error.had_no_effect or outcome.status == 501:
                    raise error
                reached, pause = True, _retry_after(outcome)
            else:
                kind = Intercepted if outcome.status else OperationError
                error, reached, pause = kind(outcome.message), outcome.reached, None
            if reached and not request.repeatable:
                raise Uncertain(error.problems)
            failures += 1
            if failures >= (NOT_FOUND_ATTEMPTS if outcome.status == 404 else ATTEMPTS):
                raise error
            await asyncio.sleep(pause or self._backoff(failures))

    def _backoff(self, attempt: int) -> float:
        return float(min(30.0, self._pause * 2 ** (attempt - 1)) * random.uniform(0.75, 1.25))

    async def _attempt(self, request: Request) -> "tuple[Reply | _NoReply, str, float]":
        async with self.throttle.turn(request.service):
            token, began = self.grant.token, time.monotonic()
            self.requests[request.service] += 1
            is_stream = callable(request.body) or request.sink
            if is_stream or not self._is_prompt():
                outcome = await self.in_thread(lambda: self._exchange(request, token))
            else:
                await asyncio.sleep(0)
                outcome = self._exchange(request, token)
            status = outcome.status if isinstance(outcome, Reply) else "no reply"
            if log.isEnabledFor(logging.DEBUG):
                seconds = time.monotonic() - began
                log.debug("%s %s: %s in %.3f s", request.service, masked(request.label), status, seconds)
            if isinstance(outcome, Reply) and not is_stream:
                self.throttle.answered(request.kind, began)
            return outcome, token, began

    def _exchange(self, request: Request, token: str) -> "Reply | _NoReply":
        import requests
        import urllib3

        headers = {"Accept": "application/json", "User-Agent": "hotplate", **request.headers}
        body = request.body() if callable(request.body) else request.body
        if not request.anonymous:
            headers["X-Auth-Token"] = token
        prepared = requests.PreparedRequest()  # its URL is quoted already, and it has no cookies or hooks
        prepared.method, prepared.url = request.method, request.url
        prepared.prepare_headers(headers)
        prepared.prepare_body(body, None)
        timeout = self.grant.timeout
        host = urlsplit(request.url).netloc
        try:
            # Straight to the adapter: no redirect is followed, so the token stays with the catalog's endpoints.
            reply = self._adapter.send(
                prepared,
                # Sending a body is bound by the first limit, so a stream needs the long one there too.
                timeout=(timeout if callable(request.body) else min(CONNECT_SECONDS, timeout), timeout),
                **self._settings_for(request.url, host),
            )
            with reply:
                if request.sink and reply.status_code < 300:
                    request.sink(reply)
                    return Reply(reply.status_code, reply.headers, b"")
                answer = Reply(reply.status_code, reply.headers, reply.content)
        except requests.exceptions.SSLError as error:
            raise OperationError(
                f"{request.service} at {host} failed the TLS check: {error}", hint="set cacert in clouds.yaml"
            ) from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            cause = getattr(error.args[0], "reason", error.args[0]) if error.args else error
            if isinstance(cause, urllib3.exceptions.ConnectTimeoutError):
                return _NoReply(f"cannot connect to {request.service} at {host}", reached=False)
            how = (
                f"within {timeout:g} s"
                if isinstance(error, requests.Timeout)
                else "before the connection broke"
            )
            return _NoReply(f"{request.service} did not answer {request.label} {how}", reached=True)
        if 300 < answer.status < 400 and not request.may_redirect:
            raise OperationError(f"{request.service} redirected {request.label}, which is never followed")
        if not is_services_own(request.own_headers, answer.status, answer.headers, answer.content):
            what = "a web page" if answer.content.lstrip()[:1] == b"<" else "a reply"
            message = f"{request.service} answered {request.label} with {what} that is not its own"
            return _NoReply(
                f"{message} ({answer.status}), as a proxy would", reached=True, status=answer.status
            )
        return answer

    def _settings_for(self, url: str, host: str) -> Any:
        """Proxies and certificates. Reading them from the environment is slow, so it is done once a host."""
        if host not in self._environment:
            cert: Any = tuple(self.grant.cert) if isinstance(self.grant.cert, list) else self.grant.cert
            self._environment[host] = self._http.merge_environment_settings(
                url, {}, True, self.grant.verify, cert
            )
        return self._environment[host]

    async def _log_in_again(self, refused_token: str) -> None:
        async with self._logging_in:
            if self.grant.token != refused_token:
                return
            self.requests["identity"] += 1
            grant = await self.in_thread(lambda: self._login.grant(self._http, fresh=True))
            if (grant.project_id, grant.user_id) != (self.grant.project_id, self.grant.user_id):
                raise OperationError(
                    "the credentials now lead to another project or user", hint="run it again"
                )
            self.grant = grant


@dataclass(frozen=True)
class _NoReply:
    message: str
    reached: bool  # whether the request may have arrived
    status: int | None = None  # if something else replied


def _retry_after(reply: Reply) -> float | None:
    text = reply.headers.get("Retry-After", "")
    try:
        seconds = float(text)
    except ValueError:
        from email.utils import parsedate_to_datetime

        try:
            seconds = parsedate_to_datetime(text).timestamp() - time.time()
        except ValueError:
            return None
    return min(seconds, LONGEST_PAUSE) if seconds > 0 else None
