"""Signals that come with no token. The URL is the secret, and each leads to one resource."""

import hmac
import time

from hotplate import Caller, NotAdmitted, Policy, Refused
from hotplate.store.seals import PREFIX
from ..ledger import Entry, Operation
from ..web.calls import Call, Json, Refusal, route
from ..work.statuses import ask_for
from .places import ID

UNKNOWN = "nothing has this URL: it may have been revoked"


@route("POST", "/v1/signal/{stack}/{key}", is_open=True)
def alarm(call: Call) -> Json:
    service = call.service
    entry = service.ledger.get(call.path["stack"]) if ID.fullmatch(call.path["stack"]) else None
    if not (entry and entry.credential):
        raise Refusal(404, UNKNOWN)
    try:
        caller = service.gate.resume(None, entry.credential)
    except NotAdmitted:
        raise Refusal(
            404, f"{UNKNOWN}, or the credential that was made for it was; an update makes another"
        ) from None
    entry = service.mirror.current(caller, entry)
    stack, key = (
        service.mirror.stack(caller, entry.name, id=entry.id),
        call.path["key"].encode(errors="replace"),
    )
    for policy in stack.policies() if entry.born and not entry.deleted else ():
        if hmac.compare_digest(policy.key.encode(), key):
            return fire(call, caller, entry, policy, entry.credential)
    raise Refusal(404, UNKNOWN)


def fire(call: Call, caller: Caller, entry: Entry, policy: Policy, credential: Json | None = None) -> Json:
    """As in Heat, it is answered before anything scales, and dropped if the stack is busy."""
    if _is_all_clear(call):
        return {"accepted": False, "reason": "the alert is resolved"}
    if policy.cooldown_end and policy.cooldown_end.timestamp() > time.time():
        return {"accepted": False, "reason": "the group is cooling down"}
    with call.service.ledger.changing(entry.id) as change:
        if change.entry.operations or change.entry.deleted or change.entry.credential != entry.credential:
            return {"accepted": False, "reason": "the stack is busy"}
        ask_for(change, Operation("SIGNAL", caller.token, {"address": policy.address}, credential=credential))
    return {"accepted": True}


def _is_all_clear(call: Call) -> bool:
    """Alertmanager sends the end of an alert to the same URL as its start."""
    try:
        return "alerts" in call.body and call.body.get("status") == "resolved"
    except Refusal:
        return False


def postable(call: Call, deployment: Json) -> Json:
    """A guest's reply goes to Swift, which takes only a PUT. Heat's clients POST, so they get a URL that passes it on."""

    def rewritten(entry: Json) -> Json:
        if entry.get("name") != "deploy_signal_id" or not call.caller.is_in_store(entry.get("value")):
            return entry
        return {
            **entry,
            "value": f"{call.origin}/v1/reply/{call.service.ledger.seal({'reply': entry['value']})}",
        }

    return {**deployment, "inputs": list(map(rewritten, deployment.get("inputs", ())))}


@route("POST PUT", "/v1/reply/{key}", is_open=True)
def relay(call: Call) -> None:
    ledger, key = call.service.ledger, call.path["key"]
    try:
        # Only under the ledger's own salt, since trying another takes a key derivation.
        is_ours = key.startswith(PREFIX) and key.split(".")[1] == ledger.seal({}).split(".")[1]
        url = ledger.open(key)["reply"] if is_ours else None
    except (ValueError, LookupError, Refused):
        url = None
    if not url or call.service.gate.relay(url, call.data or b"{}") >= 300:
        raise Refusal(404, UNKNOWN)
