"""Apply Heat templates straight to an OpenStack cloud. See docs/python.md.

The names here are the public API, and nothing else is. They load on first use, to keep start-up quick.
"""

from typing import TYPE_CHECKING

from .model.lazy import on_first_use

if TYPE_CHECKING:
    from .cloud.callers import Caller, Gate, NotAdmitted
    from .cloud.connections import set_sandbox_dialects
    from .files.reach import confine
    from .hosts.base import Completed
    from .hot.bundle import Bundle
    from .hot.reference.catalog import TypeInfo, VersionInfo, describe, describe_all, template_versions
    from .hot.reference.schema import environment_schema, template_schema
    from .lxc.api import Lxc
    from .lxc.container.download import Pulled
    from .model.errors import HotplateError, InputError, OperationError, Problem, Refused
    from .model.outline import Outline, Part, Section
    from .model.peers import SignalUrls
    from .model.plan import Action, Batch, Change, FieldChange, Pause, Plan
    from .model.records import Event
    from .model.results import (
        DriftEdit,
        Incomplete,
        Paused,
        ResourceDetail,
        ResourceInfo,
        Result,
        Run,
        SnapshotInfo,
        StackInfo,
        StoredInputs,
    )
    from .model.values import Secret, Unknown
    from .sls.api import Salt
    from .sls.operations import Highstate
    from .stacks.capture.operation import Capture, CapturedObject, LeftOut, capture
    from .stacks.diagram import Box
    from .stacks.doctor.operation import doctor
    from .stacks.doctor.report import Checkup
    from .stacks.from_heat.adopt import Adoption
    from .stacks.from_heat.release import Release
    from .stacks.inventory import Host
    from .stacks.outline import outline
    from .stacks.policies import Policy
    from .stacks.signalling import Signalled
    from .stacks.stack import Stack, list_stacks
    from .stacks.validation import validate

__version__ = "0.1.0"

_HOMES = {
    "model.results": (
        "DriftEdit",
        "Incomplete",
        "Paused",
        "ResourceDetail",
        "ResourceInfo",
        "Result",
        "Run",
        "SnapshotInfo",
        "StackInfo",
        "StoredInputs",
    ),
    "stacks.capture.operation": ("Capture", "CapturedObject", "LeftOut", "capture"),
    "stacks.stack": ("Stack", "list_stacks"),
    "cloud.connections": ("set_sandbox_dialects",),
    "stacks.validation": ("validate",),
    "model.errors": ("HotplateError", "InputError", "OperationError", "Problem", "Refused"),
    "model.plan": ("Action", "Batch", "Change", "FieldChange", "Pause", "Plan"),
    "stacks.doctor.operation": ("doctor",),
    "stacks.doctor.report": ("Checkup",),
    "stacks.diagram": ("Box",),
    "stacks.inventory": ("Host",),
    "stacks.from_heat.adopt": ("Adoption",),
    "stacks.from_heat.release": ("Release",),
    "stacks.policies": ("Policy",),
    "stacks.signalling": ("Signalled",),
    "model.peers": ("SignalUrls",),
    "sls.api": ("Salt",),
    "sls.operations": ("Highstate",),
    "lxc.container.download": ("Pulled",),
    "lxc.api": ("Lxc",),
    "hosts.base": ("Completed",),
    "hot.reference.catalog": ("TypeInfo", "VersionInfo", "describe", "describe_all", "template_versions"),
    "hot.bundle": ("Bundle",),
    "cloud.callers": ("Caller", "Gate", "NotAdmitted"),
    "files.reach": ("confine",),
    "model.outline": ("Outline", "Part", "Section"),
    "stacks.outline": ("outline",),
    "hot.reference.schema": ("environment_schema", "template_schema"),
    "model.records": ("Event",),
    "model.values": ("Secret", "Unknown"),
}

__all__ = [
    "Action",
    "Adoption",
    "Batch",
    "Box",
    "Bundle",
    "Caller",
    "Capture",
    "CapturedObject",
    "Change",
    "Checkup",
    "Completed",
    "DriftEdit",
    "Event",
    "FieldChange",
    "Gate",
    "Highstate",
    "Host",
    "HotplateError",
    "Incomplete",
    "InputError",
    "LeftOut",
    "Lxc",
    "NotAdmitted",
    "OperationError",
    "Outline",
    "Part",
    "Pause",
    "Paused",
    "Plan",
    "Policy",
    "Problem",
    "Pulled",
    "Refused",
    "Release",
    "ResourceDetail",
    "ResourceInfo",
    "Result",
    "Run",
    "Salt",
    "Secret",
    "Section",
    "SignalUrls",
    "Signalled",
    "SnapshotInfo",
    "Stack",
    "StackInfo",
    "StoredInputs",
    "TypeInfo",
    "Unknown",
    "VersionInfo",
    "capture",
    "confine",
    "describe",
    "describe_all",
    "doctor",
    "environment_schema",
    "list_stacks",
    "outline",
    "set_sandbox_dialects",
    "template_schema",
    "template_versions",
    "validate",
]

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)
