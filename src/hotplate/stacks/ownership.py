"""Whose an object is, by its marker."""

from hotplate import engine
from hotplate.cloud.lookup import is_uuid
from hotplate.model.abilities import Recoverable
from hotplate.model.markers import Marker


def _carried(tracked: engine.Tracked) -> Marker | None:
    return Recoverable.of(tracked.resource).marker_of(tracked.live.found) if tracked.exists else None


def foreign_marker(tracked: engine.Tracked) -> bool:
    """Whether another stack has it, or did: one that it has let go of may keep a marker that says Retain."""
    found, own = _carried(tracked), tracked.live.marker
    return bool(found and own and found.stack != own.stack and not found.retain)


def other_owner(tracker: engine.Tracker, tracked: engine.Tracked) -> engine.Tracked | None:
    """The record of this stack that has the same object, under any type or as a helper such as a server's port."""
    record, found = tracked.record, _carried(tracked)
    for other in tracker.all_objects():
        is_same = (other.record.type, other.live.id) == (record.type, record.id)
        # Where the name is the id, it means another object in another target.
        is_same &= other.record.target == record.target or (
            tracked.resource.is_markable and is_uuid(record.id)
        )
        # Its object is gone, and the name has passed to this one.
        is_same &= other.exists or other.record.address != record.address
        if (
            other is not tracked
            and not other.record.external
            and (is_same or (found and found.token == other.record.token))
        ):
            return other
    return None
