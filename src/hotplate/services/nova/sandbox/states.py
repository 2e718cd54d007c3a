"""Finding a server, and moving it from state to state."""

from typing import Any

from hotplate.sandbox import work
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, long_stamp, new_id, stamp

KEPT_ACTIONS = 20
STABLE = ("active", "paused", "suspended", "stopped")
_POWER = {"building": 0, "error": 0, "paused": 3, "stopped": 4, "shelved_offloaded": 4, "deleted": 0}
_BY_STATE = {"building": "BUILD", "stopped": "SHUTOFF", "resized": "VERIFY_RESIZE", "rescued": "RESCUE"}
_BY_TASK = {"rebuilding": "REBUILD", "resize_prep": "RESIZE", "resize_reverting": "REVERT_RESIZE"}
_BY_TASK |= {"rebooting": "REBOOT", "rebooting_hard": "HARD_REBOOT", "migrating": "MIGRATING"}


def status(server: Doc) -> str:
    state: str = server["state"]
    return _BY_TASK.get(server["task"]) or _BY_STATE.get(state) or state.upper()


def need_server(call: Call, server_id: str, *, look: bool = False) -> Doc:
    server = call.db.get("server", server_id)
    if server and call.owns(server) and (server := work.look(call.db, server) if look else server):
        return server
    raise Refusal(404, f"Instance {server_id} could not be found.")


def ready(call: Call, server: Doc, action: str, *states: str) -> None:
    if server["locked"] and not call.admin:
        raise Refusal(409, f"Instance {server['id']} is locked")
    for field, key, allowed in (("vm_state", "state", states), ("task_state", "task", (None,))):
        if server[key] not in allowed:
            raise Refusal(
                409, f"Cannot '{action}' instance {server['id']} while it is in {field} {server[key]}"
            )


def update(db: Store, server: Doc, **changes: Any) -> None:
    server.update(changes, updated=stamp())
    if "state" in changes:
        server["power"] = _POWER.get(server["state"], 1)
    db.put(server)


def begin(db: Store, server: Doc, task: str | None, step: str = "server state", /, **arguments: Any) -> None:
    update(db, server, task=task)
    work.begin(db, server, step, **arguments)


@work.step("server state")
def arrive(db: Store, server: Doc, **changes: Any) -> None:
    update(db, server, task=None, **changes)


def note_action(call: Call, server: Doc, name: str) -> None:
    action = {"action": name, "request_id": f"req-{new_id()}", "user_id": call.caller.user, "message": None}
    times = {"start_time": long_stamp(), "updated_at": long_stamp()}
    server["actions"] = [*server.get("actions", [])[-KEPT_ACTIONS:], {**action, **times}]
    call.db.put(server)


def fail_action(server: Doc) -> None:
    for action in server.get("actions", [])[-1:]:
        action["message"] = "Error"


def break_down(db: Store, server: Doc, message: str) -> None:
    fail_action(server)
    arrive(db, server, state="error", fault={"code": 500, "created": stamp(), "message": message})
