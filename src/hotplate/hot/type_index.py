"""Finds types by name, importing no more services than it must.

Other packages add types with an entry point in the group `hotplate.types` that names a module.
"""

import importlib
import pkgutil
from functools import cache

from hotplate import services
from hotplate.model.resource import AnyResource, Resource

OWN = "heat"  # in place of a service's name, for the types of the template language
_types: dict[str, type[AnyResource]] = {}


def find_type(name: str) -> type[AnyResource] | None:
    """A part of the name says which service has it, as in OS::Nova::Server. If none does, all are asked."""
    if name not in _types:
        for part in name.lower().split("::")[:-1]:
            _load(OWN if part == "hotplate" else part)
    return _types.get(name) or all_types().get(name)


@cache
def all_types() -> dict[str, type[AnyResource]]:
    from importlib.metadata import entry_points

    for service in (OWN, *services.names()):
        _load(service)
    for entry in entry_points(group="hotplate.types"):
        entry.load()
    _collect(Resource)
    return dict(sorted(_types.items()))


@cache
def _load(service: str) -> None:
    if service in (OWN, *services.names()):
        package = importlib.import_module(
            f"{__package__}.types" if service == OWN else f"{services.__name__}.{service}"
        )
        for module in pkgutil.iter_modules(package.__path__):
            if module.name != "sandbox":
                importlib.import_module(f"{package.__name__}.{module.name}")
        _collect(Resource)


def _collect(base: type[AnyResource]) -> None:
    for kind in base.__subclasses__():
        if kind.type_name:
            _types.setdefault(kind.type_name, kind)
        _collect(kind)
