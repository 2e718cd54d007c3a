"""Sharing an image with other projects."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal, stamp
from . import GLANCE
from .images import need_image, save


def _shared(call: Call, image_id: str, *, to_change: bool = False) -> Doc:
    image = need_image(call, image_id, to_change=to_change)
    if image["visibility"] != "shared":
        raise Refusal(403, "Only shared images have members.")
    return image


@GLANCE.on("GET", "/images/{}/members")
def list_members(call: Call, image_id: str) -> Doc:
    image = _shared(call, image_id)
    members = [
        member for project, member in image["_members"].items() if call.owns(image) or project == call.project
    ]
    return {"members": members, "schema": "/v2/schemas/members"}


@GLANCE.on("POST", "/images/{}/members")
def add_member(call: Call, image_id: str) -> Doc:
    project, image = s.member(call, "member", s.NAME), _shared(call, image_id, to_change=True)
    if project in image["_members"]:
        raise Refusal(409, f"The target member {project} is already associated with image {image_id}.")
    member = {"member_id": project, "image_id": image_id, "status": "pending", "schema": "/v2/schemas/member"}
    member = image["_members"][project] = {**member, "created_at": stamp(), "updated_at": stamp()}
    save(call, image)
    return member


@GLANCE.on("GET PUT DELETE", "/images/{}/members/{}")
def one_member(call: Call, image_id: str, project: str) -> Doc | None:
    image = _shared(call, image_id, to_change=call.method == "DELETE")
    member: Doc | None = image["_members"].get(project)
    if not member or not (call.owns(image) or project == call.project):
        raise Refusal(404, f"{project} not found in the member list of the image {image_id}.")
    if call.method == "GET":
        return member
    if call.method == "DELETE":
        del image["_members"][project]
    elif call.admin or project == call.project:
        member.update(
            status=s.member(call, "status", s.one_of("pending", "accepted", "rejected")), updated_at=stamp()
        )
    else:
        raise Refusal(403, "You are not authorized to complete modify_member action.")
    save(call, image)
    return member if call.method == "PUT" else None
