"""From one HTTP request to its reply: faults, the token, the microversion, the handler and the log."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import astuple, replace
from email.utils import formatdate
from functools import lru_cache
from urllib.parse import parse_qs, unquote, urlsplit

from . import catalog, regions, work
from .api import Api
from .store import Doc, Store
from .web import Call, Caller, Content, Refusal, Reply, new_id

LOGGED_REQUESTS = 5000
PROMPT_SECONDS = 0.01
# A refusal like these may be for work that is under way, which a real cloud would end before a retry.
WORTH_RETRYING = (400, 403, 409, 413)


class Dropped(Exception):
    """The client is to get no reply."""


class TimedOut(Dropped):
    """The reply would come later than the client waits."""


def exchange(
    db: Store,
    method: str,
    url: str,
    headers: Mapping[str, str],
    chunks: Iterable[bytes],
    patience: float | None = None,
    *,
    plain: bool = False,
) -> Reply:
    """The reply has bytes for a body, and whatever the request did is committed. `plain` ignores the dialects."""
    address = urlsplit(url)
    db = regions.serving(db, address.netloc)
    api = catalog.at([*address.path.split("/"), ""][1])
    if api is None:
        return encoded(catalog.identity().error(Refusal(404, "The resource could not be found.")))
    match = re.match(api.root + "(?=/|$)", address.path)
    root = match[0] if match else ""
    call = Call(
        db,
        method,
        f"{address.scheme}://{address.netloc}",
        root,
        address.path[len(root) :],
        query=parse_qs(address.query, keep_blank_values=True),
        headers={name.lower(): value for name, value in headers.items()},
        content=Content.of_image(chunks)
        if address.path.endswith(api.streamed)
        else Content(b"".join(chunks)),
    )
    with db.transaction():
        fault = _take_fault(api, call)
        dropped = fault.get("drop_reply") or (fault.get("late") and not fault["status"])
        if fault.get("late"):
            _hold(api, call)
            reply = Reply(202)
        elif fault.get("status") and not (fault["after"] or dropped):
            reply = Reply()
        elif not plain and (names := db.setting("dialects")):
            reply = _answer_in(names, api, call)
        else:
            reply = _answer(api, call)
        if fault.get("status"):
            reply = _injected(api, fault)
        late = patience is not None and fault.get("delay", 0) > patience
        _log(api, call, 0 if dropped or late else reply.status)
        reply = encoded(reply)
    if fault.get("delay"):
        time.sleep(patience or 0 if late else fault["delay"])
    if late:
        raise TimedOut
    if dropped:
        raise Dropped
    return replace(reply, body=b"") if method == "HEAD" else reply


def _answer_in(names: list[str], api: Api, call: Call) -> Reply:
    from . import dialects

    def forward(request: dialects.Request) -> Reply:
        content = call.content if request.body is None else Content(json.dumps(request.body).encode())
        reply = _answer(api, replace(call, query=request.query, headers=request.headers, content=content))
        is_json = not isinstance(reply.body, bytes | None)  # and it may be a part of what is stored
        return replace(reply, body=json.loads(json.dumps(reply.body))) if is_json else reply

    body, is_admin = None, False
    with suppress(Refusal):
        is_admin = "admin" in catalog.authenticate(call).roles
    if "json" in call.headers.get("content-type", "") and not api.answer:
        with suppress(Refusal):
            body = call.json()
    path, headers = call.path.strip("/") if call.root else "", dict(call.headers)
    request = dialects.Request(api.type, call.method, path, dict(call.query), headers, body, is_admin)
    return dialects.speak(dialects.chosen(names), request, forward)


def _answer(api: Api, call: Call) -> Reply:
    work.catch_up(call.db)
    try:
        # A refused write leaves nothing behind, but a read that ends a delete answers 404 and must stand.
        with nullcontext() if call.method == "GET" else call.db.attempt():
            reply = _route(api, call)
    except Refusal as refusal:
        # A bad token is turned away by the middleware of the service that gives tokens.
        reply = (catalog.identity() if refusal.status == 401 and not api.answer else api).error(refusal)
        if call.method != "GET" and refusal.status in WORTH_RETRYING:
            work.catch_up(call.db, everything=True)
    if api.microversions:
        name, major, oldest, _ = api.microversions
        reply.headers["OpenStack-API-Version"] = f"{name} {major}.{call.version or oldest}"
    return reply


def _route(api: Api, call: Call) -> Reply:
    segments = [unquote(segment) for segment in call.path.strip("/").split("/")]
    if api.answer and call.root:
        return api.answer(call)
    if segments == [""] or (not call.root and len(segments) == 1):
        return api.versions(call)
    if not call.root:
        raise Refusal(404, "The resource could not be found.")
    if f"{call.method} {'/'.join(segments)}" not in api.tokenless:
        call.caller = call.caller if call.caller.user else catalog.authenticate(call)
        if api.guard:
            api.guard(call)
    if api.microversions:
        call.version = _microversion(call, api.name, *api.microversions)
    return api.handle(call, segments)


def _microversion(call: Call, service: str, name: str, major: int, oldest: int, newest: int) -> int:
    asked = call.headers.get("openstack-api-version", "").partition(f"{name} ")[2].strip()
    asked = asked or call.headers.get(f"x-openstack-{service}-api-version", "") or f"{major}.{oldest}"
    if asked == "latest":
        return newest
    if not (match := re.fullmatch(r"(\d+)\.(\d+)", asked)):
        raise Refusal(
            400, f"API Version String {asked} is of invalid format. Must be of format MajorNum.MinorNum."
        )
    if int(match[1]) != major or not oldest <= int(match[2]) <= newest:
        limits = f"Minimum is {major}.{oldest} and maximum is {major}.{newest}."
        raise Refusal(406, f"Version {asked} is not supported by the API. {limits}")
    return int(match[2])


def _take_fault(api: Api, call: Call) -> Doc:
    paths = (unquote(call.path), unquote(call.root + call.path))
    faults = call.db.remembered("faults", ("fault",), lambda: call.db.select("fault")) and call.db.find(
        "fault"
    )
    call.db.prompt_until = 0 if faults else time.monotonic() + PROMPT_SECONDS
    for fault in faults or ():
        applies = fault["method"] in ("*", call.method) and fault["service"] in (None, api.type)
        if applies and any(re.search(fault["pattern"], path) for path in paths):
            skipped = fault["skip"] > 0
            fault["skip" if skipped else "times"] -= 1
            call.db.put(fault) if fault["times"] else call.db.remove(fault)
            if not skipped:
                return fault
    return {}


def _injected(api: Api, fault: Doc) -> Reply:
    if fault["body"] is None:
        reply = api.error(Refusal(fault["status"], "The sandbox was told to fail this request."))
    else:
        kind = "text/html" if fault["body"].lstrip().startswith("<") else "application/json"
        # A body of the tester's own stands for a proxy's, which knows no request id.
        headers = {"Content-Type": kind, "X-Openstack-Request-Id": ""}
        reply = Reply(fault["status"], fault["body"].encode("latin-1"), headers)
    reply.headers.update(fault["headers"])
    return reply


def _hold(api: Api, call: Call) -> None:
    try:
        caller = catalog.authenticate(call)
    except Refusal:
        return
    request = [call.method, call.origin, call.root, call.path, call.query, call.headers]
    held = {"request": request, "digests": astuple(call.content)[1:], "caller": astuple(caller)}
    doc = call.db.add("held request", None, {"id": new_id(), "api": api.endpoint.split("/")[1], **held})
    call.db.put_blob(doc, call.content.data)


def release(db: Store) -> list[int]:
    statuses = []
    for held in db.find("held request"):
        call = Call(db, *held["request"])
        call.content, call.caller = Content(db.blob(held), *held["digests"]), Caller(*held["caller"])
        db.remove(held)
        api = catalog.at(held["api"])
        statuses.append(_answer(api, call).status if api else 404)
    return statuses


def _log(api: Api, call: Call, status: int) -> None:
    entry = (api.type, call.method, unquote(call.path) or "/", status)
    seq = call.db.sql("INSERT INTO log VALUES (NULL, ?, ?, ?, ?)", *entry).lastrowid or 0
    call.db.sql("DELETE FROM log WHERE seq <= ?", seq - call.db.setting("log_size", LOGGED_REQUESTS))


@lru_cache(1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)


def encoded(reply: Reply) -> Reply:
    headers = {"Date": _date(int(time.time())), "X-Openstack-Request-Id": f"req-{new_id()}"}
    body = reply.body or b""
    if not isinstance(reply.body, bytes | None):
        body, headers["Content-Type"] = json.dumps(reply.body).encode(), "application/json"
    return Reply(reply.status, body, {**headers, "Content-Length": str(len(body)), **reply.headers})
