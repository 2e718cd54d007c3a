"""Images as records."""

import csv
from typing import Any

from hotplate.sandbox import paging, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import EVERYONE, Doc, shown
from hotplate.sandbox.web import Call, Refusal, Reply, new_id, stamp
from . import GLANCE

PAGES = paging.Style(links="top", size=25, newest_first=True)
PATCH_TYPE = "application/openstack-images-v2.1-json-patch"
DISK_FORMATS = ("ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
CONTAINER_FORMATS = ("ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed")
FIELDS: dict[str, s.Check] = {
    "name": s.NOTE,
    "disk_format": s.one_of(None, *DISK_FORMATS),
    "container_format": s.one_of(None, *CONTAINER_FORMATS),
    "visibility": s.one_of("community", "public", "private", "shared"),
    "protected": s.rule(bool),
    "os_hidden": s.rule(bool),
    "min_ram": lambda value: s.integer()(s.rule(int)(value)),
    "min_disk": lambda value: s.integer()(s.rule(int)(value)),
    "owner": s.NOTE,
    "tags": lambda value: sorted(set(s.list_of(s.TEXT)(value))),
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


def find_image(call: Call, image_id: Any) -> Doc | None:
    image = call.db.get("image", image_id)
    open_to_all = image and image["visibility"] in ("public", "community")
    return image if image and (open_to_all or call.owns(image) or membership(image, call.project)) else None


def need_image(call: Call, image_id: str, *, to_change: bool = False) -> Doc:
    image = find_image(call, image_id)
    if not image or not (image := work.look(call.db, image) if call.method == "GET" else image):
        raise Refusal(404, f"No image found with ID {image_id}")
    if to_change and not call.owns(image):
        raise Refusal(403, "You are not authorized to complete modify_image action.")
    return image


def view(image: Doc) -> Doc:
    path = f"/v2/images/{image['id']}"
    return {
        **image["_properties"],
        **shown(image),
        "self": path,
        "file": f"{path}/file",
        "schema": "/v2/schemas/image",
    }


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
    check = FIELDS.get(name) or s.text(65535)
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
        **dict.fromkeys(("name", "disk_format", "container_format", *_UNKNOWN_YET)),
        "id": s.checked("id", given.get("id") or new_id(), s.uuid),
        "status": "queued",
        "owner": call.project,
        "visibility": "shared",
        "protected": False,
        "os_hidden": False,
        "min_ram": 0,
        "min_disk": 0,
        "tags": [],
        "created_at": stamp(),
        "_properties": {},
        "_members": {},
    }
    for name in given.keys() - {"id"}:
        _set(call, image, name, given[name])
    if call.db.get("image", image["id"]) or call.db.get("deleted image", image["id"]):
        raise Refusal(409, f"Image with identifier {image['id']} already exists!")
    return save(call, call.db.add("image", image["owner"], image))


@GLANCE.on("POST", "/images")
def create(call: Call) -> Reply:
    image = make_image(call, s.checked("body", call.json(), s.rule(dict)))
    headers = {
        "Location": call.url("images", image["id"]),
        "OpenStack-image-import-methods": ",".join(import_methods(call)),
    }
    return Reply(201, view(image), headers)


def import_methods(call: Call) -> list[str]:
    return ["glance-direct", *["web-download"] * bool(call.db.setting("web_download", True)), "copy-image"]


def _options(text: str) -> list[str]:
    if ":" in text and not text.startswith(("in:", "eq:")):
        raise Refusal(400, "Unable to filter by unknown operator.")
    return next(csv.reader([text[3:]]), []) if text.startswith("in:") else [text.removeprefix("eq:")]


def _listed(call: Call, image: Doc) -> bool:
    asked, actual, own = call.arg("visibility"), image["visibility"], image["owner"] == call.project
    member = membership(image, call.project)
    shared = member is not None and call.arg("member_status", "accepted") in ("all", member)
    if asked not in ("", "all", actual) or image["os_hidden"] != call.flag("os_hidden"):
        return False
    return own or actual == "public" or shared or (bool(asked) if actual == "community" else call.admin)


@GLANCE.on("GET", "/images")
def list_images(call: Call) -> Doc:
    s.checked(
        "visibility",
        call.arg("visibility") or "all",
        s.one_of("all", "community", "public", "private", "shared"),
    )
    filters = {
        name: _options(call.arg(name)) if name in _WITH_OPERATORS else [call.arg(name)]
        for name in call.query.keys() - _NOT_FILTERS - {"tag"}
    }
    tags = call.query.get("tag", [])

    def keep(image: Doc) -> bool:
        values = {**image["_properties"], **image}
        matches = all(
            name in values and str(values[name]).lower() in map(str.lower, filters[name]) for name in filters
        )
        return matches and set(tags) <= set(image["tags"]) and _listed(call, image)

    narrow = {"id": filters.get("id"), "name": filters.get("name"), "tags": tags[:1]}
    narrow["_project"] = None if call.admin else [call.project, EVERYONE]
    field = next((name for name, values in narrow.items() if values and all(values)), None)
    positions = call.db.select("image", field, narrow.get(field or "") or ())
    found, following = paging.page(call, ["image"], positions, keep, PAGES)
    listing = {
        "images": [view(image) for image in found],
        "first": "/v2/images",
        "schema": "/v2/schemas/images",
    }
    return {**listing, **({"next": following.removeprefix(call.origin + "/image")} if following else {})}


@GLANCE.on("GET", "/images/{}")
def show(call: Call, image_id: str) -> Doc:
    return view(need_image(call, image_id))


@GLANCE.on("PATCH", "/images/{}")
def patch(call: Call, image_id: str) -> Doc:
    if call.headers.get("content-type") != PATCH_TYPE:
        raise Refusal(415, f"Unrecognized Content-Type: {call.headers.get('content-type')}")
    step = s.shape(
        {"op": s.one_of("add", "replace", "remove"), "path": s.text(600, 2, "/[^/]+")},
        ["op", "path"],
        others=True,
    )
    changes, image = (
        s.checked("body", call.json(), s.list_of(step)),
        need_image(call, image_id, to_change=True),
    )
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
    return view(save(call, image))


@GLANCE.on("DELETE", "/images/{}")
def delete(call: Call, image_id: str) -> None:
    image = need_image(call, image_id, to_change=True)
    if image["protected"]:
        raise Refusal(403, f"Image {image_id} is protected and cannot be deleted.")
    if image.get("_work", {}).get("step") == "upload volume":
        work.finish(call.db, image)
    if call.db.get("image", image_id):
        call.db.remove(image)
        call.db.add("deleted image", None, {"id": image_id})  # its id stays taken


@GLANCE.on("PUT DELETE", "/images/{}/tags/{}")
def tag(call: Call, image_id: str, name: str) -> None:
    image = need_image(call, image_id, to_change=True)
    if call.method == "DELETE" and name not in image["tags"]:
        raise Refusal(404, f"Tag {name} not found")
    _set(
        call,
        image,
        "tags",
        [other for other in image["tags"] if other != name] + [name] * (call.method == "PUT"),
    )
    save(call, image)


@GLANCE.on("POST", "/images/{}/actions/deactivate")
@GLANCE.on("POST", "/images/{}/actions/reactivate")
def set_active(call: Call, image_id: str) -> None:
    image, action = need_image(call, image_id, to_change=True), call.path.rpartition("/")[2]
    if image["status"] not in ("active", "deactivated"):
        raise Refusal(403, f"Not allowed to {action} image in status '{image['status']}'")
    image["status"] = "active" if action == "reactivate" else "deactivated"
    save(call, image)
