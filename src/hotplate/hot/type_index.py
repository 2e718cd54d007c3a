"""Finds types by name, importing no more services than it must.

A folder inside a service's is for types that few stacks have. It is imported only if the others lack the name.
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
    parts = name.lower().split("::")[:-1]
    for with_folders in (False, True):
        for part in () if name in _types else [OWN] if parts == ["hotplate"] else parts:
            _load(part, with_folders)
    return _types.get(name) or all_types().get(name)


@cache
def all_types() -> dict[str, type[AnyResource]]:
    from importlib.metadata import entry_points

    for service in (OWN, *services.names()):
        _load(service, True)
    for entry in entry_points(group="hotplate.types"):
        entry.load()
    _collect(Resource)
    return dict(sorted(_types.items()))


@cache
def _load(service: str, with_folders: bool) -> None:
    if service in (OWN, *services.names()):
        _import(f"{__package__}.types" if service == OWN else f"{services.__name__}.{service}", with_folders)
        _collect(Resource)


def _import(package: str, with_folders: bool) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if module.name == "sandbox":
            continue
        if not module.ispkg:
            importlib.import_module(f"{package}.{module.name}")
        elif with_folders:
            _import(f"{package}.{module.name}", with_folders)


def _collect(base: type[AnyResource]) -> None:
    for kind in base.__subclasses__():
        if kind.type_name:
            _types.setdefault(kind.type_name, kind)
        _collect(kind)
