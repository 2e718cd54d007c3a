"""An environment's `event_sinks`: Zaqar queues that are sent a stack's events, in Heat's form."""

from datetime import datetime, timezone
from typing import Any

from hotplate import HotplateError, InputError, Stack
from hotplate.model.graph import SEPARATOR
from ..ledger import Ledger, Note
from ..ledger.entries import Json, event_id
from ..wording import explain

USUAL_SECONDS = 3600


def checked(sinks: Any) -> list[Json]:
    for sink in sinks:
        is_sound = isinstance(sink, dict) and sink.keys() <= {"type", "target", "ttl"}
        if not (
            is_sound
            and sink.get("type") == "zaqar-queue"
            and isinstance(sink.get("target"), str)
            and isinstance(sink.get("ttl", 0), int)
        ):
            raise InputError(
                "each of event_sinks must be {type: zaqar-queue, target: QUEUE}, perhaps with ttl: SECONDS"
            )
    return list(sinks)


def publish(ledger: Ledger, stack: Stack, stack_id: str) -> None:
    """Those since the last time. After a kill some may come twice, and a queue that fails misses them."""
    entry = ledger.get(stack_id)
    if not (entry and entry.sinks and (notes := ledger.notes(stack_id, entry.published))):
        return
    bodies = [_body(entry.name, stack_id, note) for note in notes if note.time >= entry.sinks_since]
    failures = []
    for sink in entry.sinks:
        try:
            stack.publish(sink["target"], bodies, sink.get("ttl", USUAL_SECONDS))
        except HotplateError as error:
            failures.append(f"the event sink {sink['target']} has missed events: {explain(error.problems)}")
    with ledger.changing(stack_id) as change:
        change.entry.published = notes[-1].number
        told = {note.reason for note in notes}
        change.notes += [
            Note("event_sinks", "SIGNAL_FAILED", text, lasts=False) for text in failures if text not in told
        ]


def _body(name: str, stack_id: str, note: Note) -> Json:
    action, _, state = note.status.partition("_")
    payload = {
        "resource_name": note.address.rpartition(SEPARATOR)[2] or name,
        "resource_address": note.address,
        "physical_resource_id": note.id,
        "stack_id": stack_id,
        "resource_action": action,
        "resource_status": state,
        "resource_status_reason": note.reason[:1000],
        "resource_type": note.type,
        "resource_properties": {},
        "version": "0.1",
    }
    moment = datetime.fromtimestamp(note.time, timezone.utc).replace(tzinfo=None).isoformat()
    return {
        "type": "os.heat.event",
        "version": "0.1",
        "id": event_id(stack_id, note),
        "timestamp": moment,
        "payload": payload,
    }
