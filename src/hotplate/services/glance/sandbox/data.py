"""The bytes of images: uploads, downloads, imports and tasks."""

import os
import threading
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from hotplate.model.errors import HotplateError
from hotplate.sandbox import schema as s
from hotplate.sandbox import work
from hotplate.sandbox.collection import REQUIRED, Field
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Caller, Content, Refusal, Reply, new_id, stamp
from . import GLANCE
from .images import IMAGES, Records, import_methods, make_image, need_image

QCOW2 = b"QFI\xfb"
FAILED = "Task failed due to Internal Error"
# A download that ends within this does so before the import is answered, which makes small ones repeatable.
HEAD_START_SECONDS = 0.5


def made_up_bytes(source: str, disk_format: str | None) -> Content:
    header = (
        QCOW2 + (3).to_bytes(4, "big") + bytes(16) + (2**20).to_bytes(8, "big")
        if disk_format == "qcow2"
        else b""
    )
    return Content.of_image([(header + f"made up for {source!a}".encode()).ljust(4096, b"\0")])


def _digests(content: Content) -> Doc:
    return {"checksum": content.md5, "os_hash_algo": "sha512", "os_hash_value": content.sha512}


def _is_as_declared(image: Doc, content: Content) -> bool:
    return image["disk_format"] not in ("qcow2", "raw") or content.data.startswith(QCOW2) == (
        image["disk_format"] == "qcow2"
    )


def fill(db: Store, image: Doc, content: Content) -> None:
    virtual = int.from_bytes(content.data[24:32], "big") if content.data.startswith(QCOW2) else content.size
    image.update(
        _digests(content),
        status="active",
        size=content.size,
        virtual_size=virtual,
        stores="file",
        updated_at=stamp(),
    )
    db.put(image)
    db.put_blob(image, content.data)


def _awaiting_bytes(call: Call, image_id: str, status: str, unformatted: int) -> Doc:
    image = IMAGES.own(call, image_id)
    if image["status"] != status or "_work" in image:
        raise Refusal(409, f"Image status transition from {image['status']} to saving is not allowed")
    if unformatted and not (image["disk_format"] and image["container_format"]):
        raise Refusal(
            unformatted, "Properties disk_format, container_format must be set prior to saving data."
        )
    return image


@GLANCE.on("PUT", "/images/{}/file")
@GLANCE.on("PUT", "/images/{}/stage")
def upload(call: Call, image_id: str) -> Reply:
    if call.headers.get("content-type") != "application/octet-stream":
        raise Refusal(415, f"Invalid content type {call.headers.get('content-type')}")
    staging = call.path.endswith("/stage")
    image = _awaiting_bytes(call, image_id, "queued", 0 if staging else 400)
    if staging:
        _keep(call.db, image, call.content)
        call.db.put({**image, "status": "uploading", "size": call.content.size})
    elif _is_as_declared(image, call.content):
        fill(call.db, image, call.content)
    else:
        call.db.put({**image, **_digests(call.content), "stores": "file"})  # kept, as Glance keeps it
        return GLANCE.error(Refusal(415, f"Image format did not match the declared {image['disk_format']}"))
    return Reply(204)


@GLANCE.on("GET", "/images/{}/file")
def download(call: Call, image_id: str) -> Reply:
    image = need_image(call, image_id)
    if image["status"] == "deactivated" and not call.admin:
        raise Refusal(403, "The requested image has been deactivated. Image data download is forbidden.")
    if image["status"] not in ("active", "deactivated"):
        return Reply(204)
    if len(data := call.db.blob(image)) != image["size"]:
        raise Refusal(501, "The sandbox keeps the size and checksums of a large image, but not its bytes.")
    return Reply(200, data, {"Content-Type": "application/octet-stream", "Content-MD5": image["checksum"]})


@GLANCE.on("GET", "/info/import")
def import_info(call: Call) -> Doc:
    return {
        "import-methods": {
            "description": "Import methods available.",
            "type": "array",
            "value": import_methods(call),
        }
    }


@GLANCE.on("GET", "/info/stores")
def stores(call: Call) -> Doc:
    return {"stores": [{"id": "file", "default": "true"}]}


def _keep(db: Store, doc: Doc, content: Content | None) -> None:
    doc["_fetched"] = astuple(content)[1:] if content else None
    db.put(doc)
    db.put_blob(doc, content.data if content else b"")


def _start(db: Store, doc: Doc, url: str, disk_format: str | None) -> None:
    """Have the bytes for an image or a task fetched, outside the transaction and whether or not anyone waits."""
    from .download import fetch, loopback_address

    doc.pop("_fetched", None)
    doc.update(_url=url, _fetcher=os.getpid())
    db.put(doc)
    if not loopback_address(url):
        _keep(db, doc, made_up_bytes(url, disk_format))
        return

    def run(seq: int) -> None:
        content = fetch(url)
        with suppress(HotplateError), db.transaction():
            if waiting := db.load(seq):
                _keep(db, waiting, content)

    def launch(thread: threading.Thread) -> None:
        thread.start()
        thread.join(HEAD_START_SECONDS)

    db.afterwards.append(partial(launch, threading.Thread(target=run, args=[doc["_seq"]], daemon=True)))


def _still_fetching(db: Store, doc: Doc, step: str) -> bool:
    if "_fetched" in doc:
        return False
    try:
        os.kill(doc["_fetcher"], 0)  # only asks whether it lives
    except OSError:
        _start(db, doc, doc["_url"], None)  # a real cloud would have carried on without its client
    work.begin(db, doc, step)
    return True


def _fetched(db: Store, doc: Doc) -> Content | None:
    return Content(db.blob(doc), *doc["_fetched"]) if doc["_fetched"] else None


def _make_task(call: Call, kind: str, given: Doc, image_id: str | None) -> Doc:
    task: Doc = {
        "id": new_id(),
        "type": kind,
        "status": "processing",
        "input": given,
        "owner": call.project,
        "message": "",
    }
    task |= {
        "result": None,
        "created_at": stamp(),
        "updated_at": stamp(),
        "image_id": image_id,
        "user_id": call.caller.user,
    }
    return call.db.add("task", call.project, {**task, "request_id": f"req-{new_id()}", "_parent": image_id})


def _end_task(db: Store, task: Doc, failure: str | None, image_id: str | None) -> None:
    outcome = (
        {"status": "failure", "message": failure}
        if failure
        else {"status": "success", "result": {"image_id": image_id}}
    )
    task.update(outcome, updated_at=stamp())
    db.put(task)


def _is_web_address(url: str) -> bool:
    try:
        return urlsplit(url).scheme in ("http", "https") and bool(urlsplit(url).hostname)
    except ValueError:
        return False


@GLANCE.on("POST", "/images/{}/import")
def start_import(call: Call, image_id: str) -> Reply:
    method = s.body(call, "method", {"name": s.NAME, "uri": s.text(65535)}, ["name"], others=True)
    if method["name"] not in import_methods(call)[:-1]:
        raise Refusal(400, f"Unknown import method name '{method['name']}'.")
    web = method["name"] == "web-download"
    image = _awaiting_bytes(call, image_id, "queued" if web else "uploading", 409)
    if web and not _is_web_address(method.get("uri", "")):
        raise Refusal(400, f"URI for web-download does not pass filtering: {method.get('uri')}")
    task = _make_task(call, "api_image_import", {"image_id": image_id, "import_req": call.json()}, image_id)
    progress = {
        "os_glance_import_task": task["id"],
        "os_glance_importing_to_stores": "file",
        "os_glance_failed_import": "",
    }
    image["_properties"].update(progress)
    image["status"] = "importing"
    work.begin(call.db, image, "import")
    if web:
        _start(call.db, image, method["uri"], image["disk_format"])
    return Reply(202)


@work.step("import")
def _imported(db: Store, image: Doc) -> None:
    if _still_fetching(db, image, "import"):
        return
    content, properties = _fetched(db, image), image["_properties"]
    failure = work.planned_failure(db, "import", image["name"])
    failure = failure or (None if content and _is_as_declared(image, content) else FAILED)
    _end_task(db, db.one("task", properties.pop("os_glance_import_task")), failure, image["id"])
    properties.update(os_glance_importing_to_stores="", os_glance_failed_import="file" if failure else "")
    if content and not failure:
        fill(db, image, content)
    else:
        db.put({**image, "status": "queued", "size": None, "updated_at": stamp()})


@GLANCE.on("GET", "/images/{}/tasks")
def tasks_of_image(call: Call, image_id: str) -> Doc:
    return {
        "tasks": [shown(task) for task in call.db.find("task", "_parent", need_image(call, image_id)["id"])]
    }


class Tasks(Records):
    path, kind, title = "tasks", "task", "Task"
    fields = {
        "type": Field(s.one_of("import"), REQUIRED),
        "input": Field(
            s.shape({"import_from": s.text(65535), "image_properties": s.rule(dict)}, others=True), REQUIRED
        ),
    }
    others, filters = True, ("type", "status")
    admin_only = ("create", "list", "show", "delete")

    def make(self, call: Call, sent: Any, /, **own: Any) -> Doc:
        wanted = self.checked(call, sent, "create")["input"]
        task, url = _make_task(call, "import", wanted, None), wanted.get("import_from", "")
        work.begin(call.db, task, "task")
        if _is_web_address(url) and {"import_from_format", "image_properties"} <= wanted.keys():
            _start(call.db, task, url, wanted["image_properties"].get("disk_format"))
        else:
            _keep(call.db, task, None)
        return {**task, "status": "pending"}

    def release(self, call: Call, doc: Doc) -> None:
        raise Refusal(405, "Tasks cannot be deleted.")

    def list_page(self, call: Call, *parents: str) -> Doc:
        page = super().list_page(call)
        brief = [
            {key: task[key] for key in task.keys() - {"input", "result", "message"}} for task in page["tasks"]
        ]
        return {**page, "tasks": brief}


TASKS = Tasks()


@work.step("task")
def _task_done(db: Store, task: Doc) -> None:
    if _still_fetching(db, task, "task"):
        return
    content, wanted, image_id = _fetched(db, task), task["input"].get("image_properties", {}), None
    failure = work.planned_failure(db, "import", str(wanted.get("name", ""))) or (None if content else FAILED)
    if content and not failure:
        try:
            image = make_image(
                Call(db, caller=Caller(task["user_id"], task["owner"], ("admin",))), {"owner": None, **wanted}
            )
        except Refusal:
            failure = FAILED
        else:
            if not _is_as_declared(image, content):
                image["disk_format"] = "qcow2" if content.data.startswith(QCOW2) else "raw"
            fill(db, image, content)
            image_id = image["id"]
    db.put_blob(task, b"")
    _end_task(db, task, failure, image_id)
