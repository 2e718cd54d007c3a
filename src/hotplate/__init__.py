"""Apply Heat templates straight to an OpenStack cloud. See docs/python.md.

The names here are the public API, and nothing else is. They load on first use, to keep start-up quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .model.errors import HotplateError, InputError, OperationError, Problem, Refused
    from .model.plan import Action, Change, FieldChange, Plan
    from .model.records import Event
    from .model.results import Incomplete, ResourceInfo, Result, StackInfo
    from .model.values import Secret, Unknown
    from .stacks.stack import Stack, list_stacks
    from .stacks.validation import validate

__version__ = "0.1.0"

_HOMES = {
    "model.results": ("Incomplete", "ResourceInfo", "Result", "StackInfo"),
    "stacks.stack": ("Stack", "list_stacks"),
    "stacks.validation": ("validate",),
    "model.errors": ("HotplateError", "InputError", "OperationError", "Problem", "Refused"),
    "model.plan": ("Action", "Change", "FieldChange", "Plan"),
    "model.records": ("Event",),
    "model.values": ("Secret", "Unknown"),
}

__all__ = [
    "Action",
    "Change",
    "Event",
    "FieldChange",
    "HotplateError",
    "Incomplete",
    "InputError",
    "OperationError",
    "Plan",
    "Problem",
    "Refused",
    "ResourceInfo",
    "Result",
    "Secret",
    "Stack",
    "StackInfo",
    "Unknown",
    "list_stacks",
    "validate",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f".{home}", __name__), name)
        raise AttributeError(f"module 'hotplate' has no attribute '{name}'")
