"""Signals that come with a token: to clear a hook, to fire a policy, or in a guest's place."""

import json

from ..web.calls import Call, Refusal, route
from ..work.narrator import remark
from .alarms import fire
from .places import Place, located
from .resources import RESOURCE


@route("POST", RESOURCE + "/signal")
def signal(call: Call) -> None:
    place = located(call)
    address = place.part(place.outline(), call.path["resource"]).address
    if isinstance(call.json, dict) and "unset_hook" in call.json:
        _clear(place, address, call.json["unset_hook"])
    elif policy := next((each for each in place.stack.policies() if each.address == address), None):
        fire(call, call.caller, place.entry, policy)
    else:
        place.stack.send(address, json.dumps(call.json or {}).encode())


def _clear(place: Place, address: str, hook: object) -> None:
    note = remark(place.statuses, address, f"Hook {hook} is cleared")
    with place.call.service.ledger.changing(place.entry.id) as change:
        operation = next(iter(change.entry.operations), None)
        if not operation or [address, hook] not in operation.waiting:
            raise Refusal(
                400,
                f'The "{hook}" hook is not defined on {address}, or nothing waits at it',
                "InvalidBreakPointHook",
            )
        operation.waiting.remove([address, str(hook)])
        operation.cleared.append([address, str(hook)])
        operation.is_paused, change.wakes = False, True
        change.notes.append(note)
