"""One folder for each service, found by its name. See CONTRIBUTING.md.

A folder's `__init__` is all that other services may use of it. Hotplate looks there for `QUOTAS`, and for
`CONSTRAINTS`, which has the kind behind each of Heat's custom constraints.
"""

import importlib
import pkgutil
from functools import cache
from typing import Any


def names() -> tuple[str, ...]:
    return _packages_in(*__path__)


@cache
def _packages_in(*folders: str) -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(folders) if module.ispkg)


def declared(service: str, name: str) -> Any:
    """What a service's `__init__` has under that name, if there is such a service and it has it."""
    return (
        getattr(importlib.import_module(f"{__name__}.{service}"), name, None) if service in names() else None
    )
