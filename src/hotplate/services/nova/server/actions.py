"""The things that Nova does to a server that take time, each seen through to its end."""

import shlex
import time
from contextlib import suppress

from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote
from hotplate.cloud.rest import Rest
from hotplate.model.errors import OperationError, Refused
from hotplate.model.values import Json
from hotplate.services.cinder import SNAPSHOTS
from hotplate.services.glance import IMAGES
from . import block_devices, status
from .status import is_idle, status_of

CONSOLES = {
    "novnc": ("vnc", "novnc"),
    "xvpvnc": ("vnc", "xvpvnc"),
    "spice-html5": ("spice", "spice-html5"),
    "rdp-html5": ("rdp", "rdp-html5"),
    "serial": ("serial", "serial"),
    "webmks": ("mks", "webmks"),
}


async def act(live: Remote, name: str, body: Json | None = None, version: str = "2.61") -> Json:
    return await live.call("POST", "action", json={name: body}, version=version)


def replace_hint(live: Remote) -> str:
    return f"for a smaller disk, make it anew with --replace {shlex.quote(live.address)}"


async def resize(live: Remote, flavor: str) -> None:
    live.report("resizing")
    try:
        await act(live, "resize", {"flavorRef": flavor})
    except ApiError as error:
        if "disk is smaller" not in error.detail:
            raise
        raise Refused(f"Nova will not shrink its disk: {error.detail}", hint=replace_hint(live)) from None
    await status.until(live, is_idle, "the resize")
    status.raise_if_failed(live, "resize")
    await confirm_resize(live)
    if live.found["flavor"]["id"] != flavor:
        # Nova puts the server back as it was, and notes that nowhere but in its list of actions.
        raise OperationError(
            f"Nova gave up the resize and kept the old flavor: {await _last_failure(live, 'resize')}",
            hint=f"no host may have room for the flavor; {replace_hint(live)}",
        )


async def confirm_resize(live: Remote) -> None:
    if status_of(live.found) != "VERIFY_RESIZE":
        return
    try:
        await act(live, "confirmResize")
    except ApiError as error:
        # The cloud, or a run that was killed, has confirmed it a moment ago.
        if error.status not in (400, 409) or live.found.get("locked"):
            raise
    await status.until(
        live, lambda body: is_idle(body) and status_of(body) != "VERIFY_RESIZE", "the resize to be confirmed"
    )
    status.raise_if_failed(live, "resize")


async def _last_failure(live: Remote, action: str) -> str:
    with suppress(ApiError):
        for entry in (await live.call("GET", "os-instance-actions"))["instanceActions"]:
            if entry["action"] == action:
                return f"request {entry['request_id']} ended with '{entry.get('message') or 'no message'}'"
    return "it gives no reason"


async def finish_rebuild(live: Remote, image: str) -> None:
    await status.until(live, is_idle, "the rebuild")
    status.raise_if_failed(live, "rebuild")
    if live.found["image"]["id"] != image:
        raise OperationError(f"Nova gave up the rebuild: {await _last_failure(live, 'rebuild')}")


async def switch(live: Remote, action: str, start: str, end: str) -> None:
    """Suspend or resume."""
    await status.idle(live)
    if (now := status_of(live.found)) == end:
        return
    if now != start:
        raise Refused(f"cannot {action} a server that is {now}")
    await act(live, action)
    await status.until(live, is_idle, f"the server to {action}")
    status.raise_if_failed(live, action)
    if status_of(live.found) != end:
        raise OperationError(f"Nova did not {action} the server: {await _last_failure(live, action)}")


async def snapshot(live: Remote) -> None:
    """Always a new one: what an earlier run began may be out of date."""
    await status.idle(live)
    name = f"{live.found['name'][:200]}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
    image_id = await make_image(live, name)
    live.warn(f"its disk is kept as image '{name}' ({image_id})")
    # The image of a server that boots from a volume covers all its volumes. Any other covers none.
    for volume_id in block_devices.doomed_volumes(live.found) if live.found["image"] else ():
        made = (await SNAPSHOTS.post(live.cloud, {"volume_id": volume_id, "name": name, "force": True}))["id"]
        await _await_copy(live, SNAPSHOTS, made, "available")
        live.warn(f"volume {volume_id} is kept, with snapshot {made}")
    await status.until(live, is_idle, "the snapshot")


async def make_image(live: Remote, name: str) -> str:
    image_id: str = (await act(live, "createImage", {"name": name}))["image_id"]
    await _await_copy(live, IMAGES, image_id, "active")
    return image_id


async def _await_copy(live: Remote, api: Rest, copy_id: str, ready: str) -> None:
    ends = (ready, "killed", "deleted", "error")
    copy = await api.watch(live.cloud, copy_id, lambda body: body["status"] in ends, "the snapshot", 6 * 3600)
    if not copy or copy["status"] != ready:
        raise OperationError("the snapshot failed, so the server is left as it is")


async def console_url(live: Remote, name: str) -> str:
    protocol, kind = CONSOLES[name]
    request = {"remote_console": {"protocol": protocol, "type": kind}}
    try:
        return str((await live.call("POST", "remote-consoles", json=request))["remote_console"]["url"])
    except OperationError as error:
        return f"Cannot get console url: {getattr(error, 'detail', error)}"
