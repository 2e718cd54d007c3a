"""Running an external resource's workflows, each only once, whenever Hotplate is killed.

Mistral lets the caller choose an execution's id, and answers a second request for that id with the first
execution. So the id follows from what is to be run, and is journalled before the request.
"""

import json
import uuid

from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote
from hotplate.cloud.lookup import is_uuid
from hotplate.model.errors import OperationError
from hotplate.model.markers import digest
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from . import EXECUTIONS, MISTRAL, decoded, exactly

# The memo's keys. One that was taken over has none of them, and counts as made from its recorded inputs.
STATE = "state"
OUTPUT = "output"  # of all executions so far, merged
REFERENCE = "reference"  # the first execution's id
APPLIED = "applied"  # a digest of the input that it surely has
PENDING = "pending"  # the execution whose end has not been seen
ENDED = "ended"  # how many have
IS_LOST = "is_lost"  # it was recovered, and nothing told the output of its CREATE

TRACE = "hotplate_run"  # among an execution's params: what `recall` knows it by

ABSENT, PARTLY_MADE, MADE, SUSPENDED = "absent", "partly made", "made", "suspended"
STATE_AFTER = {"CREATE": MADE, "SUSPEND": SUSPENDED, "RESUME": MADE, "DELETE": ABSENT}
BUSY = ("IDLE", "WAITING", "RUNNING", "DELAYED", "PAUSED")


def digest_of(values: Json) -> str:
    return digest(json.dumps(values, sort_keys=True))


def state_of(live: Remote) -> str:
    return str(live.memo.get(STATE, MADE))


async def run(live: Remote, action: str, workflow: str, request: Json) -> None:
    """`request` has the execution's `input`, `params` and `description`."""
    assert live.marker
    memo, applied = live.memo, digest_of(request["input"])
    what = f"{live.stack_id} {live.marker.token} {memo.get(ENDED, 0)} {action} {workflow} {applied}"
    execution_id = str(uuid.uuid5(uuid.NAMESPACE_OID, what))
    workflow = await exactly(live.cloud, workflow)
    memo[PENDING] = {"id": execution_id, "action": action, "input": applied}
    await live.save()
    body = {**request, "id": execution_id, "workflow_id" if is_uuid(workflow) else "workflow_name": workflow}
    first = execution_id if action == "CREATE" else memo.get(REFERENCE)
    trace = {"of": _owner(live), "first": first, "action": action, "number": memo.get(ENDED, 0)}
    body["params"] = {**request["params"], TRACE: trace}
    try:
        await MISTRAL.on(live.cloud).post(EXECUTIONS.path, json=body, repeatable=True)
    except ApiError as error:
        if error.had_no_effect:
            del memo[PENDING]
            await live.save()
        raise
    memo[PENDING]["is_begun"] = True
    await live.save()
    await settle(live)


def _owner(live: Remote) -> str:
    assert live.marker
    return f"{live.marker.stack}-{live.marker.address}"


async def recall(live: Remote) -> None:
    """Work out the memo from the last CREATE that succeeded at this address, and the executions that followed."""
    cloud = live.cloud
    listed = await cloud.once("executions to recall", lambda: EXECUTIONS.list(cloud))
    traces = {}
    for body in sorted(listed, key=lambda body: body["created_at"]):
        if body["project_id"] != cloud.project_id:  # only an administrator may filter by it
            continue
        trace = (decoded(body, "params").get("params") or {}).get(TRACE)
        if isinstance(trace, dict) and trace.get("of") == _owner(live) and body["state"] == "SUCCESS":
            traces[body["id"]] = trace
    deleted = {trace["first"] for trace in traces.values() if trace["action"] == "DELETE"}
    made = [key for key, trace in traces.items() if trace["first"] == key and key not in deleted]
    own = [key for key, trace in traces.items() if trace["first"] in made[-1:]]
    own.sort(key=lambda key: traces[key]["number"])
    found = await gather(*(EXECUTIONS.get(cloud, key) for key in own))  # a listing has no outputs
    if not (found and all(found)):
        live.memo[IS_LOST] = True
        return
    for key, execution in zip(own, found, strict=True):
        _note_end(live.memo, {"id": key, "action": traces[key]["action"], "input": ""}, execution)
    live.memo[ENDED] = traces[own[-1]]["number"] + 1
    del live.memo[APPLIED]  # like all that is recovered and cannot be read, it is taken to be as declared


async def skip(live: Remote, action: str, values: Json) -> None:
    """An action that has no workflow succeeds at once."""
    _note_end(live.memo, {"id": live.id, "action": action, "input": digest_of(values)}, {"output": {}})
    await live.save()


async def settle(live: Remote, *, must_succeed: bool = True) -> None:
    """Wait for the execution that was begun, if any was, and take note of how it ended."""
    if not (pending := live.memo.get(PENDING)):
        return
    what = f"the {pending['action']} workflow (execution {pending['id']})"
    live.report(f"waiting for {what}")
    found = await EXECUTIONS.watch(live.cloud, pending["id"], lambda body: body["state"] not in BUSY, what)
    del live.memo[PENDING]
    if found or pending.get("is_begun"):
        _note_end(live.memo, pending, found if found and found["state"] == "SUCCESS" else None)
    await live.save()
    if must_succeed and found and found["state"] != "SUCCESS":
        told = (found.get("state_info") or "no reason given").partition("Traceback (most recent")[0]
        why = " ".join(told.split()).rstrip(":")
        raise OperationError(f"{what} ended in {found['state']}: {why}", hint="another try runs it again")
    if must_succeed and not found and pending.get("is_begun"):
        raise OperationError(
            f"Mistral no longer has {what}, so nothing tells how it ended", hint="another try runs it again"
        )


def _note_end(memo: Json, pending: Json, success: Json | None) -> None:
    action = pending["action"]
    memo[ENDED] = memo.get(ENDED, 0) + 1
    if action in ("CREATE", "UPDATE"):
        memo[APPLIED] = pending["input"] if success else ""
    if action == "CREATE":
        memo.update({STATE: PARTLY_MADE, REFERENCE: pending["id"], OUTPUT: {}})
    if success:
        memo[STATE] = STATE_AFTER.get(action) or memo.get(STATE, MADE)
        memo[OUTPUT] = memo.get(OUTPUT, {}) | (decoded(success, "output").get("output") or {})
