"""A connection to one project of one cloud. It belongs to the event loop that opened it."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from hotplate.model.classes import dataclass
from .batcher import Batcher
from .login import Grant, Login
from .poller import Poller
from .service import Endpoint, Service
from .wire import Wire

T = TypeVar("T")
DEFAULT_PARALLEL = 10


@dataclass(frozen=True)
class Route:
    """How to reach a cloud. All but `login` is for one that stands in for a real cloud."""

    login: Login
    transport: Any = None  # a requests adapter
    is_prompt: Callable[[], bool] = lambda: False  # the transport answers at once, so it needs no thread
    pace: float = 0.25  # the shortest pause between polls; retries start at twice this
    # Given a kind and a name that was not found, may make one, and says so in a notice.
    on_missing: Callable[[str, str], str | None] | None = None
    # Gives the notice, if any, that a plan should carry when it relies on a topic such as "signals".
    caveat: Callable[[str], str | None] = lambda topic: None
    # Given another cloud and its region, names a region of this one that is used in its place.
    stand_in: Callable[[str, str | None], str] | None = None


class Cloud:
    def __init__(self, route: Route, parallel: int | None = None) -> None:
        self.route = route
        self._wire = Wire(
            route.login, parallel or DEFAULT_PARALLEL, route.transport, route.pace * 2, route.is_prompt
        )
        self._endpoints: dict[str, Endpoint] = {}
        self.poller = Poller(route.pace)
        self.batcher = Batcher(lambda: self._wire.throttle.is_busy)
        self.in_thread = self._wire.in_thread
        self.reading_twice = self._wire.reading_twice
        self.notices: list[str] = []
        self.downloads: dict[str, bytes] = {}  # small files from the web, which a run fetches once
        self._shared: dict[Hashable, asyncio.Future[Any]] = {}
        self._locks: dict[Hashable, asyncio.Lock] = {}

    async def open(self, *, fresh: bool = False) -> "Cloud":
        """With `fresh`, no cached token is used."""
        try:
            await self._wire.open(fresh=fresh)
        except BaseException:
            self.close()
            raise
        if self._wire.grant.verify is False and self._wire.grant.is_tls:
            self.notices.append("the cloud's certificates are not checked, since its settings turn that off")
        return self

    def close(self) -> None:
        self.poller.close()
        self._wire.close()

    @property
    def grant(self) -> Grant:
        return self._wire.grant

    @property
    def project_id(self) -> str:
        return self._wire.grant.project_id

    @property
    def domain_id(self) -> str:
        """The project's."""
        return self._wire.grant.domain_id

    @property
    def user_id(self) -> str:
        return self._wire.grant.user_id

    @property
    def user_name(self) -> str:
        return self._wire.grant.user_name

    @property
    def region(self) -> str:
        return self._wire.grant.region

    @property
    def is_admin(self) -> bool:
        return "admin" in self._wire.grant.roles

    @property
    def requests(self) -> Counter[str]:
        """How many requests each service has been sent."""
        return self._wire.requests

    def endpoint(self, service: Service) -> Endpoint:
        if service.catalog_type not in self._endpoints:
            self._endpoints[service.catalog_type] = Endpoint(self._wire, service)
        return self._endpoints[service.catalog_type]

    async def once(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        """Fetch something that this run does not change, such as limits, only once."""
        if key not in self._shared:
            self._shared[key] = asyncio.ensure_future(fetch())
        result: T = await asyncio.shield(self._shared[key])
        return result

    async def together(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        """One fresh fetch for everyone who asks at the same moment."""

        async def run(askers: list[None]) -> list[T]:
            return [await fetch()] * len(askers)

        return await self.batcher.join(key, None, run, most=1_000_000)

    def lock(self, key: Hashable) -> asyncio.Lock:
        """For objects that take one change at a time."""
        return self._locks.setdefault(key, asyncio.Lock())
