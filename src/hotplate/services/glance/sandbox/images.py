"""Images as records."""

import csv
from collections.abc import Callable
from copy import copy
from typing import Any

from hotplate.sandbox import paging, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import Collection, Field
from hotplate.sandbox.metadata import tags_after
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, new_id, stamp
from . import GLANCE

PATCH_TYPE = "application/openstack-images-v2.1-json-patch"
DISK_FORMATS = ("ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
CONTAINER_FORMATS = ("ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed")
VISIBILITIES = ("community", "public", "private", "shared")
FIELDS = {
    **dict.fromkeys(("name", "owner"), Field(s.NOTE, None)),
    "disk_format": Field(s.one_of(None, *DISK_FORMATS), None),
    "container_format": Field(s.one_of(None, *CONTAINER_FORMATS), None),
    "visibility": Field(s.one_of(*VISIBILITIES), "shared"),
    **dict.fromkeys(("protected", "os_hidden"), Field(s.rule(bool), False)),
    **dict.fromkeys(("min_ram", "min_disk"), Field(s.rule(int, s.integer()), 0)),
    "tags": Field(s.rule(s.list_of(s.TEXT), lambda tags: sorted(set(tags))), []),
}
_UNKNOWN_YET = ("size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value")
READ_ONLY = (
    *_UNKNOWN_YET,
    "created_at",
    "updated_at",
    "status",
    "direct_url",
    "self",
    "file",
    "schema",
    "stores",
    "id",
)
_WITH_OPERATORS = ("id", "name", "status", "container_format", "disk_format")
_NOT_FILTERS = {"limit", "marker", "sort", "sort_key", "sort_dir", "member_status", "visibility", "os_hidden"}


def membership(image: Doc, project: str) -> str | None:
    member = image["_members"].get(project) if image["visibility"] == "shared" else None
    return member["status"] if member else None


def need_image(call: Call, image_id: str, *, to_change: bool = False) -> Doc:
    if call.method == "GET":
        work.look(call.db, IMAGES.need(call, image_id))
    return (IMAGES.own if to_change else IMAGES.need)(call, image_id)


def save(call: Call, image: Doc) -> Doc:
    public = image["visibility"] in ("public", "community") or bool(image["_members"])
    image.update(updated_at=stamp(), _public=public, _project=image["owner"])
    return call.db.put(image)


def _check_writable(name: str) -> None:
    if name in READ_ONLY:
        raise Refusal(403, f"Attribute '{name}' is read-only.")
    if name in ("location", "locations", "deleted", "deleted_at") or name.startswith("os_glance"):
        raise Refusal(403, f"Attribute '{name}' is reserved.")


def _set(call: Call, image: Doc, name: str, value: Any) -> None:
    _check_writable(name)
    check = FIELDS[name].check if name in FIELDS else s.text(65535)
    try:
        value = check(value)
        s.TEXT(name)
    except s.INVALID as error:
        raise Refusal(400, f"Provided object does not match schema 'image': {error}") from None
    if not call.admin and (name, value) == ("visibility", "public"):
        raise Refusal(403, "You are not authorized to complete publicize_image action.")
    if not call.admin and name == "owner" and (value != call.project or call.method == "PATCH"):
        raise Refusal(403, f"You are not permitted to create or give away images owned by '{value}'.")
    if name.endswith("_format") and name in FIELDS and image["status"] != "queued":
        raise Refusal(403, f"Attribute {name} can be only replaced for a queued image.")
    (image if name in FIELDS else image["_properties"])[name] = value


def make_image(call: Call, given: Doc) -> Doc:
    image: Doc = {
        **{name: copy(field.default) for name, field in FIELDS.items()},
        **dict.fromkeys(_UNKNOWN_YET),
        "id": s.checked("id", given.get("id") or new_id(), s.uuid),
        "status": "queued",
        "owner": call.project,
        "created_at": stamp(),
        "_properties": {},
        "_members": {},
    }
    for name in given.keys() - {"id"}:
        _set(call, image, name, given[name])
    if call.db.get("image", image["id"]) or call.db.get("deleted image", image["id"]):
        raise Refusal(409, f"Image with identifier {image['id']} already exists!")
    return save(call, call.db.add("image", image["owner"], image))


def import_methods(call: Call) -> list[str]:
    return ["glance-direct", *["web-download"] * bool(call.db.setting("web_download", True)), "copy-image"]


def _options(text: str) -> list[str]:
    if ":" in text and not text.startswith(("in:", "eq:")):
        raise Refusal(400, "Unable to filter by unknown operator.")
    return next(csv.reader([text[3:]]), []) if text.startswith("in:") else [text.removeprefix("eq:")]


class Records(Collection):
    """What images and tasks share."""

    api, pages, update_method = GLANCE, paging.Style(links="top", size=25, newest_first=True), ""

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {"self": f"/v2/{self.path}/{doc['id']}", "schema": f"/v2/schemas/{self.kind}"}

    def list_page(self, call: Call, *parents: str) -> Doc:
        page = {**super().list_page(call), "first": f"/v2/{self.path}", "schema": f"/v2/schemas/{self.path}"}
        return page | ({"next": page["next"].removeprefix(call.origin + "/image")} if "next" in page else {})


class Images(Records):
    path, kind, title, fields = "images", "image", "Image", FIELDS

    def post(self, call: Call, *parents: str) -> Reply:
        image = make_image(call, s.checked("body", call.json(), s.rule(dict)))
        methods = {"OpenStack-image-import-methods": ",".join(import_methods(call))}
        return Reply(201, self.view(call, image), {"Location": self.url(call, image), **methods})

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {**doc["_properties"], **super().derived(call, doc), "file": f"/v2/images/{doc['id']}/file"}

    def visible(self, call: Call, doc: Doc) -> bool:
        return (
            doc["visibility"] in ("public", "community")
            or call.owns(doc)
            or bool(membership(doc, call.project))
        )

    def listed(self, call: Call, doc: Doc) -> bool:
        asked, actual, own = call.arg("visibility"), doc["visibility"], doc["owner"] == call.project
        member = membership(doc, call.project)
        shared = member is not None and call.arg("member_status", "accepted") in ("all", member)
        if asked not in ("", "all", actual) or doc["os_hidden"] != call.flag("os_hidden"):
            return False
        return own or actual == "public" or shared or (bool(asked) if actual == "community" else call.admin)

    def filtered_by(self, call: Call) -> dict[str, list[str]]:
        return {
            name: _options(call.arg(name)) if name in _WITH_OPERATORS else [call.arg(name)]
            for name in call.query.keys() - _NOT_FILTERS - {"tag"}
        }

    def candidates(self, call: Call) -> list[int]:
        tags = call.query.get("tag", [""])
        return call.db.select(self.kind, "tags", tags[:1]) if tags[0] else super().candidates(call)

    def selector(self, call: Call) -> Callable[[Doc], bool]:
        s.checked("visibility", call.arg("visibility") or "all", s.one_of("all", *VISIBILITIES))
        selected, tags = super().selector(call), set(call.query.get("tag", []))
        return lambda doc: selected({**doc["_properties"], **doc}) and tags <= set(doc["tags"])

    def release(self, call: Call, doc: Doc) -> None:
        if doc["protected"]:
            raise Refusal(403, f"Image {doc['id']} is protected and cannot be deleted.")

    def remove(self, db: Store, doc: Doc) -> None:
        if doc.get("_work", {}).get("step") == "upload volume":
            work.finish(db, doc)
        if db.get("image", doc["id"]):
            db.remove(doc)
            db.add("deleted image", None, {"id": doc["id"]})  # its id stays taken


IMAGES = Images()


@GLANCE.on("PATCH", "/images/{}")
def patch(call: Call, image_id: str) -> Doc:
    if call.headers.get("content-type") != PATCH_TYPE:
        raise Refusal(415, f"Unrecognized Content-Type: {call.headers.get('content-type')}")
    step = s.shape(
        {"op": s.one_of("add", "replace", "remove"), "path": s.text(600, 2, "/[^/]+")},
        ["op", "path"],
        others=True,
    )
    changes, image = s.checked("body", call.json(), s.list_of(step)), IMAGES.own(call, image_id)
    for change in changes:
        name = change["path"][1:].replace("~1", "/").replace("~0", "~")
        _check_writable(name)
        if change["op"] != "add" and name not in FIELDS and name not in image["_properties"]:
            raise Refusal(409, f"Property {name} does not exist.")
        if change["op"] != "remove":
            if "value" not in change:
                raise Refusal(400, f'Operation "{change["op"]}" requires a member named "value".')
            _set(call, image, name, change["value"])
        elif name in FIELDS:
            raise Refusal(403, f"Property {name} may not be removed.")
        else:
            del image["_properties"][name]
    return IMAGES.view(call, save(call, image))


@GLANCE.on("PUT DELETE", "/images/{}/tags/{}")
def tag(call: Call, image_id: str, name: str) -> None:
    image = IMAGES.own(call, image_id)
    _set(call, image, "tags", tags_after(call, image["tags"], name))
    save(call, image)


@GLANCE.on("POST", "/images/{}/actions/deactivate")
@GLANCE.on("POST", "/images/{}/actions/reactivate")
def set_active(call: Call, image_id: str) -> None:
    image, action = IMAGES.own(call, image_id), call.path.rpartition("/")[2]
    if image["status"] not in ("active", "deactivated"):
        raise Refusal(403, f"Not allowed to {action} image in status '{image['status']}'")
    image["status"] = "active" if action == "reactivate" else "deactivated"
    save(call, image)
