"""What can be done to a server."""

import re
import secrets
from collections.abc import Callable
from functools import partial

from hotplate.sandbox import schema as s
from hotplate.sandbox import work
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, long_stamp
from hotplate.services.glance.sandbox.data import fill, made_up_bytes
from hotplate.services.glance.sandbox.images import make_image
from hotplate.services.neutron.sandbox.collection import touch
from . import NOVA, hosts
from .boot import PERSONALITY, check_fit, check_key, need_group, need_image, user_data
from .common import METADATA, NAME, check_metadata, check_quota, from_version, since, usage
from .flavors import FLAVORS
from .servers import delete, editable, short_view
from .states import STABLE, arrive, begin, break_down, fail_action, need_server, note_action, ready, update

# The states that an action starts from, the task that is shown meanwhile, and the state that it ends in.
SIMPLE = {
    "os-start": (("stopped",), "powering-on", "active"),
    "os-stop": (("active", "error", "rescued"), "powering-off", "stopped"),
    "pause": (("active",), "pausing", "paused"),
    "unpause": (("paused",), "unpausing", "active"),
    "suspend": (("active",), "suspending", "suspended"),
    "resume": (("suspended",), "resuming", "active"),
    "shelve": (STABLE, "shelving", "shelved_offloaded"),
    "unshelve": (("shelved_offloaded",), "unshelving", "active"),
    "unrescue": (("rescued",), "unrescuing", "active"),
}


def _simple(name: str, call: Call, server: Doc) -> None:
    states, task, result = SIMPLE[name]
    ready(call, server, name.removeprefix("os-"), *states)
    changes: dict[str, Doc] = {
        "shelve": {"host": None},
        "unshelve": {"host": hosts.schedule(call.db, server, server["flavor"])},
    }
    begin(call.db, server, task, state=result, **changes.get(name, {}))


def _reboot(call: Call, server: Doc) -> None:
    kind = s.argument(call, "reboot", "type", lambda value: s.one_of("HARD", "SOFT")(str(value).upper()))
    ready(call, server, "reboot", *((*STABLE, "error") if kind == "HARD" and server["host"] else ("active",)))
    begin(call.db, server, "rebooting_hard" if kind == "HARD" else "rebooting", state="active")


def _rescue(call: Call, server: Doc) -> Reply:
    ready(call, server, "rescue", "active", "stopped")
    begin(call.db, server, "rescuing", state="rescued")
    return Reply(200, {"adminPass": secrets.token_urlsafe(9)})


def _resize(call: Call, server: Doc) -> None:
    fields = {"flavorRef": lambda value: s.NAME(str(value)), "OS-DCF:diskConfig": s.one_of("AUTO", "MANUAL")}
    given = s.body(call, "resize", fields, ["flavorRef"])
    ready(call, server, "resize", "active", "stopped")
    flavor, old = FLAVORS.referred(call, given["flavorRef"]), server["flavor"]
    if flavor["_seq"] == old["_seq"]:
        raise Refusal(400, "When resizing, instances must change flavor!")
    if server["image"] and old["disk"] and not flavor["disk"]:
        raise Refusal(400, "Resize to zero disk flavor is not allowed.")
    if server["image"]:  # Nova notes the disk that it was built with as its image's minimum
        least = server.setdefault("_least_disk", server["flavor"]["disk"])
        check_fit({"min_ram": 0, "min_disk": least, "size": 0}, flavor)
    check_quota(
        call.db, server["_project"], {key: value - usage(old)[key] for key, value in usage(flavor).items()}
    )
    begin(call.db, server, "resize_prep", "resize", flavor=flavor)


@work.step("resize")
def _resized(db: Store, server: Doc, flavor: Doc) -> None:
    if message := work.planned_failure(db, "resize", server["name"]):
        break_down(db, server, message)
    elif not hosts.schedule(db, server, flavor):
        fail_action(server)  # as in Nova, nothing else tells
        arrive(db, server)
    else:
        before = {key: server[key] for key in ("state", "flavor", "_usage")}
        arrive(db, server, state="resized", flavor=flavor, _usage=usage(flavor), before=before)


def _migrate(call: Call, server: Doc) -> None:
    admin_only(call, "os_compute_api:os-migrate-server:migrate")
    ready(call, server, "migrate", "active", "stopped")
    begin(call.db, server, "resize_prep", "resize", flavor=server["flavor"])


def _confirm(call: Call, server: Doc) -> Reply:
    ready(call, server, "confirmResize", "resized")
    if "_work" in server:
        raise Refusal(400, "Instance has not been resized.")
    begin(call.db, server, None, state=server["before"]["state"])
    return Reply(204)


def _revert(call: Call, server: Doc) -> None:
    ready(call, server, "revertResize", "resized")
    begin(call.db, server, "resize_reverting", **server["before"])


def _rebuild(call: Call, server: Doc) -> Reply:
    versioned = {
        "personality": (PERSONALITY, 0, 56),
        "key_name": (s.optional(NAME), 54),
        "user_data": (s.optional(user_data), 57),
    }
    fields = {
        "imageRef": s.uuid,
        "adminPass": s.text(65535),
        "metadata": METADATA,
        "preserve_ephemeral": s.boolean,
    }
    given = s.body(call, "rebuild", {**editable(call), **fields, **since(call, versioned)}, ["imageRef"])
    ready(call, server, "rebuild", "active", "stopped", "error")
    if not server["launched"]:
        raise Refusal(409, f"Cannot 'rebuild' instance {server['id']} while it is in launched_at None")
    check_fit(image := need_image(call, given.pop("imageRef")), server["flavor"])
    check_key(call, server["user_id"], given.get("key_name"))
    check_metadata(call.db, server["_project"], given.get("metadata", {}))
    if not server["image"]:
        root = next(
            call.db.one("volume", entry["id"]) for entry in server["volumes"] if entry["device"] == "/dev/sda"
        )
        source = root.setdefault("volume_image_metadata", {})
        if call.version < 93 and source.get("image_id") != image["id"]:
            raise Refusal(400, "Unable to rebuild with a different image for a volume-backed server.")
        source.update(image_id=image["id"], image_name=image["name"])
        call.db.put(root)
    password = given.pop("adminPass", None) or secrets.token_urlsafe(9)
    kept = {key: value for key, value in given.items() if key in server}
    update(call.db, server, **kept, image=server["image"] and image["id"])
    begin(call.db, server, "rebuilding", "rebuild")
    extra = since(call, {"key_name": (server["key_name"], 54), "user_data": (server["user_data"], 57)})
    return Reply(202, {"server": {**short_view(call, server), **extra, "adminPass": password}})


@work.step("rebuild")
def _rebuilt(db: Store, server: Doc) -> None:
    if message := work.planned_failure(db, "rebuild", server["name"]):
        break_down(db, server, message)
        return
    arrive(db, server, state="stopped" if server["state"] == "stopped" else "active", launched=long_stamp())


def _lock(call: Call, server: Doc) -> None:
    reason = (call.json().get("lock") or {}).get("locked_reason")
    update(call.db, server, locked="lock" in call.json(), locked_reason=reason)


def _reset_state(call: Call, server: Doc) -> None:
    admin_only(call, "os_compute_api:os-admin-actions:reset_state")
    server.pop("_work", None)
    arrive(
        call.db, server, **s.body(call, "os-resetState", {"state": s.one_of("active", "error")}, ["state"])
    )


def _change_password(call: Call, server: Doc) -> None:
    s.body(call, "changePassword", {"adminPass": s.text(65535)}, ["adminPass"])
    ready(call, server, "changePassword", "active")


def _change_group(name: str, call: Call, server: Doc) -> None:
    asked = s.argument(call, name, "name", s.NAME)
    group, ports = (
        need_group(call, server["_project"], asked, 404),
        call.db.find("port", "device_id", server["id"]),
    )
    adding = name == "addSecurityGroup"
    if adding and not all(port["port_security_enabled"] and port["fixed_ips"] for port in ports):
        raise Refusal(
            400,
            "Network requires port_security_enabled and subnet associated in order to apply security groups.",
        )
    if not adding and not any(group in port["security_groups"] for port in ports):
        raise Refusal(404, f"Security group {asked} not associated with the instance {server['id']}")
    for port in ports:
        others = [other for other in port["security_groups"] if other != group]
        touch(call.db, port, security_groups=sorted(others + [group] * adding))


def _snapshot(call: Call, server: Doc) -> Reply:
    given = s.body(call, "createImage", {"name": NAME, "metadata": METADATA}, ["name"])
    ready(call, server, "createImage", *STABLE)
    base = call.db.get("image", server["image"]) or {}
    properties = {
        **{
            key: value
            for key, value in base.get("_properties", {}).items()
            if not key.startswith("os_glance")
        },
        **given.get("metadata", {}),
        "instance_uuid": server["id"],
        "image_type": "snapshot",
    }
    formats = {"disk_format": "raw", "container_format": "bare", "visibility": "private"}
    image = make_image(call, {**properties, **formats, "name": given["name"]})
    fill(call.db, image, made_up_bytes(server["id"], "raw"))
    return Reply(
        202,
        {"image_id": image["id"]} if call.version >= 45 else None,
        {"Location": f"{call.origin}/image/v2/images/{image['id']}"},
    )


def _console_output(call: Call, server: Doc) -> Reply:
    length = s.body(call, "os-getConsoleOutput", {"length": s.optional(s.integer(-1))}).get("length")
    server = need_server(call, server["id"], look=True)
    if not server["host"]:
        raise Refusal(409, f"Instance {server['id']} is not ready")
    if not call.db.setting("console", True):
        raise Refusal(501, "Unable to get console log, functionality not implemented")
    lines = call.db.blob(server).split(b"\n")
    if length is not None:
        lines = lines[-length:] if length else []
    return Reply(
        200, {"output": re.sub(r"[\x00-\x08\x0b-\x1f]", "", b"\n".join(lines).decode("ascii", "replace"))}
    )


ACTIONS: dict[str, Callable[[Call, Doc], Reply | None]] = {
    **{name: partial(_simple, name) for name in SIMPLE},
    **{name: partial(_change_group, name) for name in ("addSecurityGroup", "removeSecurityGroup")},
    "reboot": _reboot,
    "rescue": _rescue,
    "resize": _resize,
    "migrate": _migrate,
    "confirmResize": _confirm,
    "revertResize": _revert,
    "rebuild": _rebuild,
    "forceDelete": lambda call, server: delete(call, server["id"]),
    "lock": _lock,
    "unlock": _lock,
    "os-resetState": _reset_state,
    "changePassword": _change_password,
    "createImage": _snapshot,
    "os-getConsoleOutput": _console_output,
}


@NOVA.on("POST", "/servers/{}/action")
def act(call: Call, server_id: str) -> Reply:
    name, server = s.action(call, ACTIONS), need_server(call, server_id)
    reply = ACTIONS[name](call, server)
    if name != "os-getConsoleOutput":
        note_action(call, server, name.removeprefix("os-"))
    return reply or Reply(202)


@NOVA.on("GET", "/servers/{}/os-instance-actions")
def list_actions(call: Call, server_id: str) -> Doc:
    server = need_server(call, server_id, look=True)
    where = {"instance_uuid": server_id, "project_id": server["_project"]}
    return {"instanceActions": [{**action, **where} for action in reversed(server.get("actions", []))]}


@NOVA.on("GET", "/servers/{}/os-instance-actions/{}")
def show_action(call: Call, server_id: str, request_id: str) -> Doc:
    for action in list_actions(call, server_id)["instanceActions"]:
        if action["request_id"] == request_id:
            event = {"event": action["action"], "result": "Error" if action["message"] else "Success"}
            times = {"start_time": action["start_time"], "finish_time": action["updated_at"]}
            return {"instanceAction": {**action, "events": [{**event, **times}]}}
    raise Refusal(404, f"Action {request_id} not found")


@NOVA.on("POST", "/servers/{}/remote-consoles")
def remote_console(call: Call, server_id: str) -> None:
    """There is no screen to show, so it answers as a cloud does that has its consoles turned off."""
    from_version(call, 6)
    fields = {"protocol": s.one_of("vnc", "spice", "serial", "mks"), "type": s.NAME}
    given = s.body(call, "remote_console", fields, fields)
    if not need_server(call, server_id)["host"]:
        raise Refusal(409, f"Instance {server_id} is not ready")
    raise Refusal(400, f"Unavailable console type {given['type']}.")
