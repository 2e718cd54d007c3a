"""One service as the sandbox sees it: where it is, its routes, and what it brings to a fresh cloud."""

from bisect import insort
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any

from hotplate.model.classes import dataclass
from .store import Store
from .web import Call, Caller, Handler, Refusal, Reply

Route = tuple[str, list[str], Callable[..., Any]]  # method, segments and handler


def announce(path: str, name: str, status: str = "CURRENT", **more: str) -> Callable[[Call], Reply]:
    """The usual document of versions."""

    def discover(call: Call) -> Reply:
        links = [{"rel": "self", "href": f"{call.origin}{path}/"}]
        entry = {"id": name, "status": status, "links": links, **more}
        return Reply(200, {"version": entry} if call.root else {"versions": [entry]})

    return discover


def check_roles(call: Call) -> None:
    """The default policy: readers read and members write, in a project."""
    if (
        not call.project
        or ("reader" if call.method in ("GET", "HEAD") else "member") not in call.caller.roles
    ):
        raise Refusal(403, "Policy doesn't allow this to be performed.", "PolicyNotAuthorized")


def _gaps(route: Route) -> int:
    """Of the routes that fit a path, the one that spells out most of it wins."""
    return route[1].count("{}")


@dataclass
class Api:
    type: str
    name: str
    endpoint: str  # its path in the catalog; the first segment is its alone
    root: str  # a pattern for the path up to and including the version
    error: Callable[[Refusal], Reply]
    versions: Callable[[Call], Reply]
    microversions: tuple[str, int, int, int] | None = None  # name, major, oldest and newest minor
    quotas: Mapping[str, int] = field(default_factory=dict)  # under names that no other service uses
    indexed: tuple[str, ...] = ()  # more fields to look objects up by, the most selective first
    settings: tuple[str, ...] = ()  # what it reads of `Sandbox.configure`
    guard: Callable[[Call], None] | None = check_roles
    tokenless: tuple[str, ...] = ()  # requests that need no token, as "METHOD path"
    streamed: tuple[str, ...] = ()  # ends of paths whose bodies may be too large to keep
    also_at: tuple[str, ...] = ()  # other first segments
    answer: Callable[[Call], Reply] | None = None  # takes every request, in place of tokens and routes
    authenticate: Callable[[Store, str | None], Caller] | None = None  # of the service that gives tokens
    seed: Callable[[Store], None] | None = None
    original: bool = False  # the files that keep no list of their seeds have this one
    makers: dict[str, tuple[Callable[[Call, str, str], object], str, Callable[[Call, str], bool] | None]] = (
        field(default_factory=dict)
    )
    routes: dict[int, list[Route]] = field(default_factory=dict)

    def seeds(self, seed: Callable[[Store], None]) -> None:
        """Decorates what fills the service in a sandbox that meets it for the first time."""
        self.seed = seed

    def invents(
        self, kind: str, stored: str = "", exists: Callable[[Call, str], bool] | None = None
    ) -> Callable[[Handler], Handler]:
        """Decorates what makes up an object from a call, a name and an id. `kind` is as templates know it."""

        def register(make: Handler) -> Handler:
            self.makers[kind] = (make, stored or kind, exists)
            return make

        return register

    def on(self, methods: str, path: str) -> Callable[[Handler], Handler]:
        """Decorates a handler. In the path, `{}` stands for a segment that is passed to it."""

        def register(handler: Handler) -> Handler:
            parts = path.strip("/").split("/")
            routes = self.routes.setdefault(len(parts), [])
            for method in methods.split():
                route: Route = (method, parts, handler)
                insort(routes, route, key=_gaps)
            return handler

        return register

    def handle(self, call: Call, segments: list[str]) -> Reply:
        known = False
        for method, parts, handler in self.routes.get(len(segments), ()):
            pairs = list(zip(parts, segments, strict=True))
            if all(part in ("{}", segment) for part, segment in pairs):
                known = True
                if method == call.method:
                    result = handler(call, *(segment for part, segment in pairs if part == "{}"))
                    return result if isinstance(result, Reply) else Reply(200 if result else 204, result)
        if known:
            raise Refusal(405, f"The method {call.method} is not allowed for this resource.")
        raise Refusal(404, "The resource could not be found.")
