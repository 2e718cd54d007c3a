"""Which objects a stack has already, be it Hotplate's or Heat's."""

from contextlib import suppress

from hotplate.cloud import Cloud, Forbidden
from hotplate.hot import type_index
from hotplate.model.abilities import Joining, Recoverable
from hotplate.model.classes import dataclass
from hotplate.model.errors import Refused
from hotplate.model.records import StackKey
from hotplate.model.tasks import gather
from hotplate.store import Store
from ..from_heat.heat import HEAT, HeatStack
from .found import Found


@dataclass(frozen=True)
class Owned:
    type_name: str
    id: str
    owner: str


async def by_the_state(cloud: Cloud, store: Store) -> list[Owned]:
    """It also knows what can carry no marker, such as a router's interface."""
    owned = []
    for stack in await store.stacks(cloud.project_id, cloud.region):
        with suppress(Refused):  # it has another key, so only its markers tell
            stored = await store.load(StackKey(cloud.project_id, cloud.region, stack.name))
            owned += [
                Owned(record.type, record.id, f"stack '{stack.name}'")
                for record in (stored.records if stored else ())
                if not (record.external or record.target)
            ]
    if container := store.backend.container:
        owned.append(Owned("", container, "Hotplate's state"))
    return owned


async def by_heat(cloud: Cloud, notices: list[str]) -> list[Owned]:
    if not await HEAT.on(cloud).is_offered():
        return []
    try:
        listed = await HEAT.on(cloud).list("stacks", key="stacks")
    except Forbidden:
        notices.append("you may not list Heat's stacks, so their objects are not told from the others")
        return []
    stacks = [
        HeatStack(cloud, entry["stack_name"], entry["id"])
        for entry in listed
        if entry.get("project", cloud.project_id) == cloud.project_id
    ]
    await gather(*(stack.read_resources() for stack in stacks))
    return [
        Owned(kind, object_id, f"Heat's stack '{stack.name}'")
        for stack in stacks
        for resource in stack.all_resources()
        # Heat names the container for a stack's signals after that stack's id.
        for kind, object_id in ((resource.type, resource.physical_id), ("", resource.stack.id))
    ]


def owners_of(objects: list[Found], owned: list[Owned]) -> dict[str, str]:
    """By id. A link may go by the id of one of its ends, which does not make that end the stack's."""
    links = {name for name, kind in type_index.all_types().items() if issubclass(kind, Joining)}
    known = {(entry.type_name if entry.type_name in links else "", entry.id): entry.owner for entry in owned}
    owners = {}
    for found in objects:
        ids = [found.id, found.id.rpartition(":")[2]] if found.is_link else [found.id]
        keys = ((found.type.type_name if found.is_link else "", each) for each in ids)
        if owner := next(filter(None, map(known.get, keys)), None) or _by_marker(found):
            owners[found.id] = owner
    return owners


def _by_marker(found: Found) -> str | None:
    marker = Recoverable.of(found.live.resource).marker_of(found.live.found)
    is_let_go = marker and marker.retain and found.type.marker_is_permanent
    return "a Hotplate stack" if marker and not is_let_go else None
