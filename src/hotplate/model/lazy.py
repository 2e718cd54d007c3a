"""Lets a package offer names without importing their modules until they are asked for."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any


def on_first_use(package: str, homes: Mapping[str, Collection[str]]) -> Callable[[str], Any]:
    """The package's `__getattr__`. `homes` has the names that each of its modules gives."""
    home_of = {name: f"{package}.{home}" for home, names in homes.items() for name in names}

    def find(name: str) -> Any:
        if name not in home_of:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(home_of[name]), name)

    return find
