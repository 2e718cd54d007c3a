"""Zaqar's queues and subscriptions. It keeps no messages, and calls no subscriber."""

import re
import time
from urllib.parse import urlencode

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce, check_roles
from hotplate.sandbox.store import Doc, shown
from hotplate.sandbox.web import Call, Refusal, Reply, is_uuid, new_id

QUEUE, SUBSCRIPTION = "zaqar queues", "zaqar subscriptions"
SETTINGS = {
    "_max_messages_post_size": 262144,
    "_default_message_ttl": 3600,
    "_default_message_delay": 0,
    **dict.fromkeys(("_dead_letter_queue", "_dead_letter_queue_messages_ttl", "_max_claim_count")),
    "_enable_encrypt_messages": False,
}
METADATA = s.shape({"_default_message_ttl": s.rule(int, s.integer(60, 1209600))}, others=True)
SUBSCRIBING = {
    "subscriber": s.text(2048, pattern=r"((trust\+)?https?|mailto):.*"),
    "ttl": s.integer(60, 25 * 10**10),
    "options": s.rule(dict),
}


def _error(refusal: Refusal) -> Reply:
    return Reply(refusal.status, {"title": "Invalid API request", "description": refusal.message})


def _guard(call: Call) -> None:
    check_roles(call)
    if not is_uuid(call.headers.get("client-id")):
        raise Refusal(400, 'The "Client-Id" header is required.')


ZAQAR = Api("message", "zaqar", "/message", "/message/v2", _error, announce("/message/v2", "2"), guard=_guard)


def _page(call: Call, key: str, by: str, docs: list[Doc]) -> Doc:
    """Each page but an empty one has a next."""
    limit = s.checked("limit", call.arg("limit", "10"), s.integer(1, 20))
    rest = [doc for doc in docs if doc[by] > call.arg("marker")]
    taken = sorted(rest, key=lambda doc: doc[by])[: min(limit, call.db.setting("page_size") or limit)]
    links = [{"rel": "next", "href": f"{call.path}?{urlencode({'marker': doc[by]})}"} for doc in taken[-1:]]
    return {key: taken, "links": links}


def _queue(call: Call, name: str) -> Doc | None:
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise Refusal(400, "The format of the submitted queue name or project id is not valid.")
    return call.db.get(QUEUE, f"{call.project}/{name}")


def _make_queue(call: Call, name: str, metadata: Doc) -> bool:
    if is_new := not _queue(call, name):
        call.db.add(QUEUE, call.project, {"id": f"{call.project}/{name}", "name": name, "metadata": metadata})
    return is_new


def _metadata(doc: Doc | None) -> Doc:
    own = doc["metadata"] if doc else {}
    return own | {key: value for key, value in SETTINGS.items() if not own.get(key)}


@ZAQAR.on("GET", "queues")
def _queues(call: Call) -> Doc:
    listed = [
        {"name": doc["name"], "href": f"/v2/queues/{doc['name']}"}
        | ({"metadata": _metadata(doc)} if call.flag("detailed") else {})
        for doc in call.db.find(QUEUE, "_project", call.project)
        if paging.is_shown(call.db, doc)
    ]
    return _page(call, "queues", "name", listed)


@ZAQAR.on("GET", "queues/{}")
def _show_queue(call: Call, name: str) -> Doc:
    return _metadata(_queue(call, name))


@ZAQAR.on("PUT", "queues/{}")
def _put_queue(call: Call, name: str) -> Reply:
    metadata = s.checked("metadata", call.json(), METADATA) if call.content.data else {}
    return Reply(201 if _make_queue(call, name, metadata) else 204)


@ZAQAR.on("PATCH", "queues/{}")
def _patch_queue(call: Call, name: str) -> Doc:
    if call.headers.get("content-type") != "application/openstack-messaging-v2.0-json-patch":
        raise Refusal(415, "Accepted media type for PATCH: application/openstack-messaging-v2.0-json-patch")
    if not (doc := _queue(call, name)):
        raise Refusal(404, f"Queue {name} does not exist")
    form = {"op": s.one_of("add", "replace", "remove"), "path": s.text(pattern="/metadata/[^/]+")}
    for change in s.checked("body", call.json(), s.list_of(s.shape(form, form, others=True))):
        key = change["path"].removeprefix("/metadata/").replace("~1", "/").replace("~0", "~")
        if change["op"] != "add" and key not in _metadata(doc):
            raise Refusal(409, f"Can't {change['op']} non-existent object {key}.")
        doc["metadata"].pop(key, None)
        if change["op"] != "remove":
            doc["metadata"][key] = change.get("value")
    s.checked("metadata", doc["metadata"], METADATA)
    return _metadata(call.db.put(doc))


@ZAQAR.on("DELETE", "queues/{}")
def _delete_queue(call: Call, name: str) -> None:
    """Its subscriptions stay."""
    call.db.remove(*filter(None, [_queue(call, name)]))


def _subscribed(call: Call, queue: str) -> list[Doc]:
    docs = call.db.find(SUBSCRIPTION, "_project", call.project)
    return [doc for doc in docs if doc["source"] == queue and doc["_made"] + doc["ttl"] > time.time()]


@ZAQAR.on("GET", "queues/{}/subscriptions")
def _subscriptions(call: Call, queue: str) -> Doc:
    listed = [shown(doc) for doc in _subscribed(call, queue) if paging.is_shown(call.db, doc)]
    return _page(call, "subscriptions", "id", listed)


@ZAQAR.on("POST", "queues/{}/subscriptions")
def _subscribe(call: Call, queue: str) -> Reply:
    """For a subscriber that the queue has, it gives the id of that subscription."""
    _make_queue(call, queue, {})
    sent = {
        "ttl": 3600,
        "options": {},
        **s.checked("body", call.json(), s.shape(SUBSCRIBING, ["subscriber"])),
    }
    doc = next((doc for doc in _subscribed(call, queue) if doc["subscriber"] == sent["subscriber"]), None)
    if not doc:
        if sent["subscriber"].startswith("trust+"):
            sent["options"].setdefault("trust_id", new_id().replace("-", ""))
        own = {"id": new_id(), "source": queue, "confirmed": False, "_made": time.time()}
        doc = call.db.add(SUBSCRIPTION, call.project, sent | own)
    return Reply(201, {"subscription_id": doc["id"]})


@ZAQAR.on("GET PATCH DELETE", "queues/{}/subscriptions/{}")
def _subscription(call: Call, queue: str, key: str) -> Doc | None:
    found = [doc for doc in _subscribed(call, queue) if doc["id"] == key]
    if call.method == "DELETE":
        call.db.remove(*found)
    elif not found:
        raise Refusal(404, f"Subscription {key} does not exist")
    elif call.method == "PATCH":
        call.db.put(found[0] | s.checked("body", call.json(), s.shape(SUBSCRIBING)))
    return shown(found[0]) if call.method == "GET" else None
