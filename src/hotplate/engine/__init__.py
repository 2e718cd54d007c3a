"""Observe, plan, apply. Knows no resource type and no file format; see docs/architecture.md."""

from .aliases import Aliases, is_within
from .executor import execute
from .inputs import METADATA
from .journal import Journal
from .moves import mark, move, plan_move
from .power import plan_power, switch_power
from .queries import drift, outputs
from .tracker import Context, Tracked, Tracker
from .work_plan import PlanOptions, WorkPlan, exceeds, plan, secrets_in, validate

__all__ = [
    "METADATA",
    "Aliases",
    "Context",
    "Journal",
    "PlanOptions",
    "Tracked",
    "Tracker",
    "WorkPlan",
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
