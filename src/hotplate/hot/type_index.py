"""Finds types by name, importing no more modules than it must.

Other packages add types with an entry point in the group `hotplate.types` that names a module.
"""

import importlib
import pkgutil
from functools import cache

from hotplate.model.resource import AnyResource, Resource

_types: dict[str, type[AnyResource]] = {}


def find_type(name: str) -> type[AnyResource] | None:
    if name not in _types and name.startswith("OS::"):
        _load_package(name.split("::")[1].lower())
    return _types.get(name) or all_types().get(name)


@cache
def all_types() -> dict[str, type[AnyResource]]:
    from importlib.metadata import entry_points

    for package in _packages():
        _load_package(package)
    for entry in entry_points(group="hotplate.types"):
        entry.load()
    _collect(Resource)
    return dict(sorted(_types.items()))


@cache
def _packages() -> list[str]:
    here = importlib.import_module("hotplate.services")
    return ["heat", *(module.name for module in pkgutil.iter_modules(here.__path__) if module.ispkg)]


@cache
def _load_package(name: str) -> None:
    if name in _packages():
        package = importlib.import_module(
            "hotplate.hot.types" if name == "heat" else f"hotplate.services.{name}"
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
