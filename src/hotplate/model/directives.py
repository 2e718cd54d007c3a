"""What Hotplate is told about a stack beside its template, under `hotplate:` in an environment."""

from collections.abc import Mapping, Sequence
from dataclasses import field

from .classes import dataclass
from .errors import NOWHERE, Place, Problem
from .values import Json

DEPLOYMENT_SECONDS = 3600


@dataclass(frozen=True)
class Directives:
    imports: Mapping[str, str] = field(default_factory=dict)  # address -> id
    moved: Mapping[str, str] = field(default_factory=dict)  # old address -> new
    protect: Sequence[str] | None = None  # patterns. With None, what is protected stays so.
    ignore: Mapping[str, Sequence[str]] = field(default_factory=dict)  # pattern -> fields
    clouds: Mapping[str, str] = field(default_factory=dict)  # a scope's address -> an entry of clouds.yaml
    health_timeout: float = 600  # seconds that a rollout waits for a member's monitor
    ssh: Mapping[str, Json] = field(default_factory=dict)  # pattern -> how to log in to those servers
    deployment_timeout: float = DEPLOYMENT_SECONDS
    has_deployments: bool = False  # not written: whether any of the stack's files names such a type
    places: Mapping[tuple[str, str], Place] = field(default_factory=dict, compare=False)  # by section and key

    def problem(self, section: str, key: str, message: str, hint: str | None = None) -> Problem:
        return Problem(f"{section}: {message}", self.places.get((section, key), NOWHERE), hint=hint)
