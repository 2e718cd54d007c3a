"""Observe, plan, apply. Knows no resource type and no file format; see docs/architecture.md."""

from .aliases import Renaming, is_within
from .executor import execute
from .inputs import METADATA
from .journal import Journal
from .moves import mark, move, plan_move
from .power import plan_power, switch_power
from .queries import drift, outputs
from .tracker import Context, Tracked, World
from .work_plan import Blueprint, Wishes, exceeds, plan, secrets_in, validate

__all__ = [
    "METADATA",
    "Blueprint",
    "Context",
    "Journal",
    "Renaming",
    "Tracked",
    "Wishes",
    "World",
    "drift",
    "exceeds",
    "execute",
    "is_within",
    "mark",
    "move",
    "outputs",
    "plan",
    "plan_move",
    "plan_power",
    "secrets_in",
    "switch_power",
    "validate",
]
