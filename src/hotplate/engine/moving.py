"""Giving recorded objects another address, and the marker that goes with their record."""

from collections.abc import Iterable
from dataclasses import replace

from ..model.errors import HotplateError, InputError, closest
from ..model.graph import SEPARATOR
from ..model.records import Event, Phase
from ..tasks import gather
from .world import Tracked, World


async def move(world: World, old: str, new: str) -> dict[str, str]:
    """Moves a resource, or a scope with all that is in it. Gives the new address of each old one."""

    def is_within(address: str, top: str) -> bool:
        return address == top or address.startswith(top + SEPARATOR)

    def moved(address: str) -> str:
        return new + address[len(old) :] if is_within(address, old) else address

    objects = [tracked for tracked in world.all_objects() if tracked.record.phase is not Phase.LOST]
    addresses = {*world.scopes, *(tracked.record.address for tracked in objects)}
    if old not in addresses:
        raise InputError(f"the stack has no resource '{old}'", hint=closest(old, addresses))
    if not all(new.split(SEPARATOR)):
        raise InputError(f"'{new}' is not an address", hint="write it as plans do, such as web/0/server")
    if any(is_within(address, new) for address in addresses):
        raise InputError(f"the stack already has a resource '{new}'", hint="move or forget that one first")

    # The records go first and in one commit: they outrank the markers.
    changed = [tracked for tracked in objects if moved(tracked.record.address) != tracked.record.address]
    result = {tracked.record.address: moved(tracked.record.address) for tracked in changed}
    for scope in [scope for address, scope in world.scopes.items() if is_within(address, old)]:
        world.journal.drop(world.scopes.pop(scope.address))
        address = moved(scope.address)
        world.scopes[address] = replace(scope, address=address, token=f"scope:{address}")
        world.journal.put(world.scopes[address])
    for tracked in changed:
        tracked.record.address = tracked.live.address = moved(tracked.record.address)
        world.save(tracked)
    for record in [*world.scopes.values(), *(tracked.record for tracked in objects)]:
        if (requires := [moved(address) for address in record.requires]) != record.requires:
            record.requires = requires
            world.journal.put(record)
    world.emit(Event(new, "move", "done", f"from {old}"))
    await world.journal.flush()
    await mark(world, changed)
    return result


async def mark(world: World, objects: Iterable[Tracked]) -> None:
    """The records must be stored already. They outrank the markers, so a failure here is only a notice."""

    async def remark(tracked: Tracked) -> None:
        tracked.live.marker = world.marker(tracked.record)
        try:
            await tracked.resource.remark(tracked.live)
        except HotplateError as error:
            tracked.live.warn(f"its marker could not be written, which matters only to --recover: {error}")
        world.save(tracked)

    await gather(*(remark(tracked) for tracked in objects if tracked.exists and not tracked.record.external))
