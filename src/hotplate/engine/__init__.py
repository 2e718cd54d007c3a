"""Observe, plan, apply. Knows no resource type and no file format; see docs/architecture.md."""

from .blueprint import Blueprint, exceeds, plan, validate
from .executor import execute
from .inputs import METADATA
from .journal import Journal
from .moving import mark, move
from .power import plan_power, switch_power
from .reading import drift, outputs
from .world import Context, Tracked, World

__all__ = [
    "METADATA",
    "Blueprint",
    "Context",
    "Journal",
    "Tracked",
    "World",
    "drift",
    "exceeds",
    "execute",
    "mark",
    "move",
    "outputs",
    "plan",
    "plan_power",
    "switch_power",
    "validate",
]
