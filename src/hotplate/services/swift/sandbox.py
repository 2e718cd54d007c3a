"""Swift: accounts, containers, objects that expire, and temporary URLs."""

import base64
import hashlib
import hmac
import math
import mimetypes
import re
import time
from email.utils import formatdate
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

from hotplate.sandbox.api import Api
from hotplate.sandbox.catalog import authenticate
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, parse_time, stamp
from hotplate.services.keystone.sandbox.tokens import unauthorized
from hotplate.services.nova.sandbox import agent

TEMP_URL_DIGESTS = ["sha1", "sha256", "sha512"]
LARGEST_LISTING = 10_000
_CONTAINER_HEADERS = ("x-container-read", "x-container-write", "x-versions-location", "x-history-location")


def _not_found() -> Refusal:
    return Refusal(404, "The resource could not be found.")


def handle(call: Call) -> Reply:
    project = call.root.partition("AUTH_")[2]
    container, _, name = unquote(call.path).removeprefix("/").partition("/")
    if "temp_url_sig" in call.query and name:
        _check_signature(call, project, container)
    elif not (call.method in ("GET", "HEAD") and _is_public(call.db, f"{project}/{container}", name)):
        caller = call.caller if call.caller.user else authenticate(call)
        if caller.project != project or "member" not in caller.roles:
            raise Refusal(403, "Access was denied to this resource.")
    if not container:
        return _account(call, project)
    if not name:
        return _container(call, project, container)
    if not (parent := call.db.get("container", f"{project}/{container}")):
        raise _not_found()
    return _object(call, parent, name)


def _is_public(db: Store, container_id: str, name: str) -> bool:
    readers = (
        (db.get("container", container_id) or {}).get("headers", {}).get("x-container-read", "").split(",")
    )
    return ".r:*" in readers and bool(name or ".rlistings" in readers)


def _check_signature(call: Call, project: str, container: str) -> None:
    keys = [
        value
        for kind, doc_id in (("account", project), ("container", f"{project}/{container}"))
        for header, value in (call.db.get(kind, doc_id) or {}).get("headers", {}).items()
        if header in (f"x-{kind}-meta-temp-url-key", f"x-{kind}-meta-temp-url-key-2")
    ]
    expires, signature = call.arg("temp_url_expires"), call.arg("temp_url_sig")
    try:
        moment = int(expires) if expires.isdecimal() else int(parse_time(expires))
        if ":" in signature:
            signature = base64.urlsafe_b64decode(signature.partition(":")[2] + "==").hex()
    except ValueError:
        raise unauthorized() from None
    methods = ("HEAD", "GET", "PUT", "POST") if call.method == "HEAD" else (call.method,)
    path = unquote(call.root + call.path)
    if "temp_url_prefix" in call.query:
        start = f"{unquote(call.root)}/{container}/{call.arg('temp_url_prefix')}"
        if not path.startswith(start):
            raise unauthorized()
        path = f"prefix:{start}"
    valid = (
        hmac.new(key.encode(), f"{method}\n{moment}\n{path}".encode(), digest).hexdigest()
        for key in keys
        for method in methods
        for digest in TEMP_URL_DIGESTS
    )
    if moment < time.time() or signature not in valid:
        raise unauthorized()


def _merge_headers(call: Call, doc: Doc, *others: str) -> None:
    for name, value in call.headers.items():
        if name.startswith("x-remove-"):
            name, value = name.replace("remove-", "", 1), ""
        if name.startswith(f"x-{doc['_kind']}-meta-") or name in others:
            if len(value) > 256 and name not in others:
                raise Refusal(400, f"Metadata value longer than 256: {name}")
            acl = name in _CONTAINER_HEADERS[:2]
            doc["headers"][name] = (
                ",".join(re.sub(r"^\.ref(err?er)?:", ".r:", part.strip()) for part in value.split(","))
                if acl
                else value
            )
    doc["headers"] = {name: value for name, value in doc["headers"].items() if value}
    call.db.put(doc)


def _headers(doc: Doc, **counts: int) -> dict[str, str]:
    totals = {f"X-{doc['_kind']}-{name.replace('_', '-')}": str(count) for name, count in counts.items()}
    dates = {
        "X-Timestamp": f"{doc['made']:.5f}",
        "Last-Modified": formatdate(math.ceil(doc["made"]), usegmt=True),
    }
    return {name.title(): value for name, value in {**doc["headers"], **totals, **dates}.items()}


def _listing(call: Call, entries: list[Doc], headers: dict[str, str]) -> Reply:
    if call.method == "HEAD":
        return Reply(204, None, headers)
    prefix, delimiter, chosen = call.arg("prefix"), call.arg("delimiter"), {}
    for entry in entries:
        name = entry["name"]
        if delimiter and delimiter in name[len(prefix) :]:
            name = name[: name.index(delimiter, len(prefix)) + len(delimiter)]
            entry = {"subdir": name}
        if (
            name.startswith(prefix)
            and name > call.arg("marker")
            and name < (call.arg("end_marker") or "\U0010ffff")
        ):
            chosen[name] = entry
    limit = int(call.arg("limit")) if call.arg("limit").isdecimal() else LARGEST_LISTING
    names = sorted(chosen, reverse=call.flag("reverse"))[: min(limit, LARGEST_LISTING)]
    if call.arg("format") == "json" or "application/json" in call.headers.get("accept", ""):
        return Reply(200, [chosen[name] for name in names], headers)
    text = "".join(f"{name}\n" for name in names).encode()
    return Reply(200 if names else 204, text, {**headers, "Content-Type": "text/plain; charset=utf-8"})


def _modified(doc: Doc) -> str:
    return stamp(f"{doc['made'] % 1:.6f}"[1:], doc["made"])


def _account(call: Call, project: str) -> Reply:
    db = call.db
    account = db.get("account", project) or db.add(
        "account", project, {"id": project, "headers": {}, "made": time.time()}
    )
    if call.method == "POST":
        _merge_headers(call, account)
        return Reply(204)
    if call.method not in ("GET", "HEAD"):
        raise Refusal(405, "The method is not allowed for this resource.")
    entries = [
        {"name": doc["name"], "count": doc["count"], "bytes": doc["bytes"], "last_modified": _modified(doc)}
        for doc in db.find("container", "_project", project)
    ]
    objects, size = (sum(entry[key] for entry in entries) for key in ("count", "bytes"))
    return _listing(
        call, entries, _headers(account, container_count=len(entries), object_count=objects, bytes_used=size)
    )


def _container(call: Call, project: str, name: str) -> Reply:
    db, doc = call.db, call.db.get("container", f"{project}/{name}")
    status = 204 if call.method == "POST" else 202 if doc else 201
    if call.method == "PUT" and not doc:
        if len(name.encode()) > 256:
            raise Refusal(400, f"Container name length of {len(name)} longer than 256")
        empty = {"headers": {}, "made": time.time(), "count": 0, "bytes": 0}
        doc = db.add("container", project, {"id": f"{project}/{name}", "name": name, **empty})
    if not doc:
        raise _not_found()
    if call.method in ("PUT", "POST"):
        _merge_headers(call, doc, *_CONTAINER_HEADERS)
        return Reply(status)
    if call.method == "DELETE":
        if doc["count"]:
            raise Refusal(409, "There was a conflict when trying to complete your request.")
        db.remove(doc)
        return Reply(204)
    entries = [
        {key: item[key] for key in ("name", "bytes", "hash", "content_type")}
        | {"last_modified": _modified(item)}
        for item in db.find("object", "_parent", str(doc["_seq"]))
        if call.method == "GET"
    ]
    headers = _headers(doc, object_count=doc["count"], bytes_used=doc["bytes"])
    return _listing(call, entries, {**headers, "X-Storage-Policy": "standard"})


def _expiry(call: Call) -> dict[str, str]:
    at, after = call.headers.get("x-delete-at"), call.headers.get("x-delete-after")
    if at is None and after is None:
        return {}
    if not str(after or at).isdecimal():
        raise Refusal(400, "Non-integer or past X-Delete-At or X-Delete-After")
    if (moment := int(time.time() + int(after)) if after else int(str(at))) <= time.time():
        raise Refusal(400, "X-Delete-At in past")
    return {"x-delete-at": str(moment)}


def _remove(db: Store, container: Doc, doc: Doc) -> None:
    db.remove(doc)
    container.update(count=container["count"] - 1, bytes=container["bytes"] - doc["bytes"])
    db.put(container)


def _keep_version(db: Store, container: Doc, old: Doc) -> None:
    place = container["headers"].get("x-versions-location") or container["headers"].get("x-history-location")
    if archive := db.get("container", f"{container['_project']}/{unquote(place or '')}"):
        name = f"{len(old['name'].encode()):03x}{old['name']}/{old['made']:016.5f}"
        db.put({**write(db, archive, name, db.blob(old), old["content_type"]), "headers": old["headers"]})


def write(db: Store, container: Doc, name: str, data: bytes, content_type: str | None = None) -> Doc:
    if old := db.get("object", f"{container['id']}/{name}"):
        _keep_version(db, container, old)
        _remove(db, container, old)
    doc: Doc = {
        "id": f"{container['id']}/{name}",
        "name": name,
        "bytes": len(data),
        "made": time.time(),
        "headers": {},
    }
    doc["hash"] = hashlib.md5(data, usedforsecurity=False).hexdigest()
    doc["content_type"] = content_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
    db.put_blob(db.add("object", container["_project"], {**doc, "_parent": str(container["_seq"])}), data)
    container.update(count=container["count"] + 1, bytes=container["bytes"] + len(data))
    db.put(container)
    return db.one("object", doc["id"])


def _restore_version(db: Store, container: Doc, name: str) -> None:
    place = unquote(container["headers"].get("x-versions-location", ""))
    if archive := db.get("container", f"{container['_project']}/{place}"):
        kept = db.find("object", "_parent", str(archive["_seq"]))
        if versions := [doc for doc in kept if doc["name"].startswith(f"{len(name.encode()):03x}{name}/")]:
            data = db.blob(versions[-1])
            _remove(db, archive, versions[-1])
            restored = write(db, container, name, data, versions[-1]["content_type"])
            db.put({**restored, "headers": versions[-1]["headers"]})


def _play_agent(db: Store, project: str, earlier: bytes, data: bytes) -> None:
    for url, reply in agent.replies(db, earlier, data):
        container, _, name = unquote(urlsplit(url).path).partition(f"AUTH_{project}/")[2].partition("/")
        if found := db.get("container", f"{project}/{container}"):
            write(db, found, name, reply)


def _object(call: Call, container: Doc, name: str) -> Reply:
    db, headers = call.db, call.headers
    stored = db.get("object", f"{container['id']}/{name}")
    doc = stored if stored and float(stored["headers"].get("x-delete-at", "inf")) > time.time() else None
    if call.method == "PUT":
        if headers.get("if-none-match", "*") != "*":
            raise Refusal(400, "If-None-Match only supports *")
        if doc and "if-none-match" in headers:
            raise Refusal(412, "A precondition for this request was not met.")
        data = call.content.data
        if source := unquote(headers.get("x-copy-from", "")).lstrip("/"):
            if not (original := db.get("object", f"{container['_project']}/{source}")):
                raise _not_found()
            data = db.blob(original)
        earlier = db.blob(doc) if doc else b""
        doc = write(db, container, name, data, headers.get("content-type"))
        _play_agent(db, container["_project"], earlier, data)
        if headers.get("etag", doc["hash"]).strip('"') != doc["hash"]:
            raise Refusal(422, "Unable to process the contained instructions")
    if call.method == "DELETE" and stored:
        if headers.get("x-if-delete-at") not in (None, stored["headers"].get("x-delete-at")):
            raise Refusal(412, "X-If-Delete-At and X-Delete-At do not match")
        _remove(db, container, stored)
        _restore_version(db, container, name)
        return Reply(204) if doc else SWIFT.error(_not_found())
    if not doc:
        raise _not_found()
    if call.method in ("PUT", "POST"):
        doc["headers"] = _expiry(call)
        doc["content_type"] = headers.get("content-type") or doc["content_type"]
        _merge_headers(call, doc, "content-disposition", "content-encoding", "cache-control")
        return Reply(201, None, {"Etag": doc["hash"]}) if call.method == "PUT" else Reply(202)
    about = {**_headers(doc), "Etag": doc["hash"], "Content-Type": doc["content_type"]}
    if headers.get("if-match", "*").strip('"') not in ("*", doc["hash"]):
        raise Refusal(412, "A precondition for this request was not met.")
    if headers.get("if-none-match", "").strip('"') in ("*", doc["hash"]):
        return Reply(304, None, about)
    return Reply(200, db.blob(doc), about)


def _error(refusal: Refusal) -> Reply:
    page = f"<html><h1>{HTTPStatus(refusal.status).phrase}</h1><p>{refusal.message}</p></html>"
    return Reply(refusal.status, page.encode(), {"Content-Type": "text/html; charset=UTF-8"})


# At the top, because the signature of a temporary URL covers the path from /v1 on.
SWIFT = Api(
    "object-store",
    "swift",
    "/v1/AUTH_{project}",
    r"/v1/AUTH_[^/]+",
    _error,
    lambda call: Reply(200, {"swift": {"version": "2.38"}, "tempurl": {"allowed_digests": TEMP_URL_DIGESTS}}),
    also_at=("info",),
    answer=handle,
)
