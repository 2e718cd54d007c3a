"""Observe, plan, apply. Knows no resource type and no file format; see docs/contributing/architecture.md.

The names load on first use, so validating imports nothing of planning, and planning nothing of applying.
"""

from typing import TYPE_CHECKING

from hotplate.model.lazy import on_first_use

if TYPE_CHECKING:
    from .aliases import Aliases, is_within
    from .baseline import settle_records
    from .changes import exceeds, shown_fields, shown_id, shown_record_id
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
    from .planning import plan
    from .power import plan_power, switch_power
    from .queries import as_it_stands, drift, known, outputs
    from .takeover import declare, fit, keeps_secrets, survey, take_over
    from .tracker import Context, Tracked, Tracker
    from .validation import offline, secrets_in, validate
    from .work_plan import PlanOptions, WorkPlan

_HOMES = {
    "aliases": ("Aliases", "is_within"),
    "baseline": ("settle_records",),
    "changes": ("exceeds", "shown_fields", "shown_id", "shown_record_id"),
    "consent": ("Consent",),
    "decision": ("Decision", "Expanded"),
    "demand": ("peak_demand",),
    "directives": ("is_protected",),
    "executor": ("execute",),
    "inputs": ("METADATA", "Naming"),
    "journal": ("Journal",),
    "moves": ("check_address", "mark", "move", "move_all", "plan_move", "plan_moves"),
    "pauses": ("CLEARED", "WAITING", "Pauses"),
    "pins": ("notice_stale_pins",),
    "planner": ("Planner",),
    "planning": ("plan",),
    "power": ("plan_power", "switch_power"),
    "queries": ("as_it_stands", "drift", "known", "outputs"),
    "takeover": ("declare", "fit", "keeps_secrets", "survey", "take_over"),
    "tracker": ("Context", "Tracked", "Tracker"),
    "validation": ("offline", "secrets_in", "validate"),
    "work_plan": ("PlanOptions", "WorkPlan"),
}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)
