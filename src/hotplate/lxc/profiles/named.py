"""`lxc_profile` and `network_profile`, which may be written out or given by name."""

from collections.abc import Awaitable, Callable
from typing import Any

from hotplate.model.errors import InputError
from .catalog import Catalog, Request
from .layers import Layer, Settings

# Looks a key up as Salt's `config.get` does on the host. None if the host is no minion.
AskMinion = Callable[[str], Awaitable[Any]] | None
_KINDS = {"lxc_profile": "container_profile", "network_profile": "network_profile"}


async def named_layers(option: str, settings: Settings, catalog: Catalog, ask: AskMinion) -> list[Layer]:
    """What the name stands for, and then whatever is written beside it."""
    given, kind, place = settings.get(option, {}), _KINDS[option], settings.locate((option,))
    if not isinstance(given, dict | str):
        raise InputError(f"{option}: must be a name or a map", place=place)
    inline: list[Layer] = []
    for value in settings.written(option):
        inline = [*inline, value] if isinstance(value, dict) else []
    name = given.get("name") if isinstance(given, dict) else given
    if not name:
        return inline
    found = catalog.named_profile(kind, str(name))
    if found is None and ask:
        found = await ask(f"lxc.{kind}:{name}")
    if found is None:
        hint = f"write it under lxc.{kind} in {catalog.folder}/lxc.profiles"
        hint += ", or in the host's configuration or pillar" if ask else ""
        raise InputError(f"{option}: there is no {kind} '{name}'", place=place, hint=hint)
    if not isinstance(found, dict):
        raise InputError(f"{option}: the {kind} '{name}' must be a map", place=place)
    return [found, *inline]


async def settings_of(request: Request, catalog: Catalog, ask: AskMinion) -> Settings:
    """A profile's own options win over those of its `lxc_profile`."""
    own = Settings(request.layers, request.place)
    beneath = await named_layers("lxc_profile", own, catalog, ask)
    return Settings([*beneath, *request.layers], request.place)
