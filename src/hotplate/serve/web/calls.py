"""A request as a route sees it, and the table of routes."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from http import HTTPStatus
from typing import Any, TypeVar

from starlette.datastructures import QueryParams
from starlette.responses import Response

from hotplate import Bundle, Caller
from ..service import Service

Json = dict[str, Any]
T = TypeVar("T")
TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Refusal(Exception):
    """`kind` is the name of Heat's exception, which some clients go by."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        self.status, self.message = status, message
        self.kind = kind or "HTTP" + HTTPStatus(status).phrase.replace(" ", "")

    def reply(self) -> Response:
        known, error = (
            HTTPStatus(self.status),
            {"type": self.kind, "message": self.message, "traceback": None},
        )
        body = {"code": self.status, "title": known.phrase, "explanation": known.description, "error": error}
        return reply(body, self.status, {"Retry-After": "1"} if self.status in (429, 503) else None)


def missing(kind: str, name: str) -> Refusal:
    return Refusal(404, f"The {kind} ({name}) could not be found.", "EntityNotFound")


def reply(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", **(headers or {})}
    if status == 204:
        return Response(None, status, headers)
    return Response(json.dumps(body, default=str), status, headers, "application/json")


def moment(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ") if seconds else None


@dataclass
class Call:
    service: Service
    method: str
    origin: str  # the server's own URL, as clients reach it
    path: Mapping[str, str]
    query: QueryParams
    data: bytes
    admitted: Caller | None
    bundle: Bundle | None = None  # once it has been read from the body

    @property
    def caller(self) -> Caller:
        assert self.admitted
        return self.admitted

    @property
    def project(self) -> str:
        return self.caller.project_id

    @property
    def root(self) -> str:
        return f"{self.origin}/v1/{self.project}"

    @property
    def sees_secrets(self) -> bool:
        """Many secrets, such as a signal's URL, would let a reader write."""
        return self.service.may_write(self.caller)

    @cached_property
    def json(self) -> Any:
        def finite(word: str) -> float:
            if not math.isfinite(number := float(word)):
                raise ValueError(f"{word} is no number")
            return number

        try:
            return (
                json.loads(self.data, parse_constant=finite, parse_float=finite)
                if self.data.strip()
                else None
            )
        except (ValueError, RecursionError) as error:
            raise Refusal(400, f"the body is not JSON: {error}") from None

    @property
    def body(self) -> Json:
        if not isinstance(self.json, dict | None):
            raise Refusal(400, "the body must be a JSON map")
        return self.json or {}

    def field(self, name: str, *kinds: type) -> Any:
        value = self.body.get(name)
        if value is not None and not isinstance(value, kinds):
            words: dict[type, str] = {str: "text", dict: "a map", list: "a list"}
            raise Refusal(400, f"{name} must be {' or '.join(words[kind] for kind in kinds)}")
        return value

    def flag(self, name: str, default: bool = False) -> bool:
        """From the query, or else the body. So is a `number`."""
        if (value := self._given(name)) is None:
            return default
        if str(value).lower() not in TRUTHS:
            raise Refusal(400, f"{name} must be true or false")
        return TRUTHS[str(value).lower()]

    def number(self, name: str) -> int | None:
        if (value := self._given(name)) is None:
            return None
        if not (str(value).isascii() and str(value).isdecimal() and len(str(value)) < 10):
            raise Refusal(400, f"{name} must be a whole number, and not below 0")
        return int(value)

    def _given(self, name: str) -> Any:
        value = self.query.get(name, self.body.get(name))
        return None if value in ("", "None") else value


@dataclass(frozen=True)
class Route:
    methods: tuple[str, ...]
    path: str
    answer: Callable[[Call], Any]  # a Response, or a body for a 200
    is_open: bool  # it takes no token
    writes: bool
    plans: bool  # it is slow, so it waits in a line of its own

    @property
    def rank(self) -> tuple[int, list[bool]]:
        """Of two that fit a path, the longer takes it, and else the first with a word where the other has a name."""
        words = self.path.split("/")
        return -len(words), [word.startswith("{") for word in words]


ROUTES: list[Route] = []


def route(
    methods: str, path: str, *, is_open: bool = False, writes: bool | None = None, plans: bool = False
) -> Callable[[Callable[[Call], T]], Callable[[Call], T]]:
    """Unless it `is_open`, the path is under /v1/PROJECT. Any method but GET counts as a write."""

    def add(answer: Callable[[Call], T]) -> Callable[[Call], T]:
        whole = path if is_open else "/v1/{project}" + path
        is_write = methods != "GET" if writes is None else writes
        ROUTES.append(Route(tuple(methods.split()), whole, answer, is_open, is_write, plans))
        return answer

    return add
