"""Observe, plan, apply. Knows no resource type and no file format; see docs/contributing/architecture.md."""

from .aliases import Aliases, is_within
from .baseline import settle_records
from .changes import shown_fields, shown_id, shown_record_id
from .consent import Consent
from .decision import Decision, Expanded
from .demand import peak_demand
from .directives import is_protected
from .executor import execute
from .inputs import METADATA, Naming
from .journal import Journal
from .moves import check_address, mark, move, move_all, plan_move, plan_moves
from .pauses import CLEARED, WAITING, Pauses
from .pins import notice_stale_pins
from .planner import Planner
from .power import plan_power, switch_power
from .queries import drift, outputs
from .takeover import declare, fit, keeps_secrets, survey, take_over
from .tracker import Context, Tracked, Tracker
from .work_plan import PlanOptions, WorkPlan, exceeds, plan, secrets_in, validate

__all__ = [
    "CLEARED",
    "METADATA",
    "WAITING",
    "Aliases",
    "Consent",
    "Context",
    "Decision",
    "Expanded",
    "Journal",
    "Naming",
    "Pauses",
    "PlanOptions",
    "Planner",
    "Tracked",
    "Tracker",
    "WorkPlan",
    "check_address",
    "declare",
    "drift",
    "exceeds",
    "execute",
    "fit",
    "is_protected",
    "is_within",
    "keeps_secrets",
    "mark",
    "move",
    "move_all",
    "notice_stale_pins",
    "outputs",
    "peak_demand",
    "plan",
    "plan_move",
    "plan_moves",
    "plan_power",
    "secrets_in",
    "settle_records",
    "shown_fields",
    "shown_id",
    "shown_record_id",
    "survey",
    "switch_power",
    "take_over",
    "validate",
]
