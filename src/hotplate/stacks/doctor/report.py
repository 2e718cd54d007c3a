"""What the doctor found. It holds no secret."""

import json
from dataclasses import asdict, replace

from hotplate.model.classes import dataclass
from hotplate.model.errors import Problem
from hotplate.model.values import Json


@dataclass(frozen=True)
class LoginCheck:
    cloud: str | None  # its name, if it has one
    named_by: str | None  # "--os-cloud" or "OS_CLOUD"
    files: tuple[str, ...] = ()  # that its settings are read from
    variables: tuple[str, ...] = ()  # the names of those that count, which outrank the files
    user: str = ""
    project: str = ""
    project_id: str = ""
    roles: tuple[str, ...] = ()
    region: str = ""
    interface: str = ""
    certificates: str = ""  # what they are checked against, if any endpoint has one
    problem: Problem | None = None


@dataclass(frozen=True)
class ServiceCheck:
    name: str
    type: str
    status: str  # "ok", "absent" from the catalog, "closed" to this user, or "failing"
    url: str | None = None
    proxy: str | None = None
    versions: tuple[str, ...] = ()  # its oldest and newest microversion, or its API's own number
    reason: str | None = None


@dataclass(frozen=True)
class QuotaCheck:
    service: str
    name: str
    used: int
    limit: int


@dataclass(frozen=True)
class StateCheck:
    where: str
    stacks: int = 0
    problem: Problem | None = None


@dataclass(frozen=True)
class Lack:
    reason: str
    types: tuple[str, ...]
    properties: tuple[str, ...]  # as TYPE.PROPERTY, of types that are served otherwise


@dataclass(frozen=True)
class SignalCheck:
    way: str
    works: bool | None  # None if reading cannot tell
    reason: str | None = None


@dataclass(frozen=True)
class TemplateCheck:
    problems: tuple[Problem, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def runs(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class Checkup:
    """After a login that failed, nothing else is filled in."""

    software: dict[str, str]
    login: LoginCheck
    services: tuple[ServiceCheck, ...] = ()
    quotas: tuple[QuotaCheck, ...] = ()  # those that have a limit
    state: StateCheck | None = None
    lacks: tuple[Lack, ...] = ()
    signals: tuple[SignalCheck, ...] = ()
    template: TemplateCheck | None = None
    notices: tuple[str, ...] = ()

    @property
    def problems(self) -> list[Problem]:
        """What would stop a run. A service that is failing counts only if the template uses it."""
        found = [self.login.problem, self.state.problem if self.state else None]
        return [*filter(None, found), *(self.template.problems if self.template else ())]

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self) -> Json:
        document: Json = {"ok": self.ok, **asdict(replace(self, template=None))}
        for key, check in (("login", self.login), ("state", self.state)):
            if check and check.problem:
                document[key]["problem"] = check.problem.to_json()
        if template := self.template:
            problems = [problem.to_json() for problem in template.problems]
            document["template"] = {"runs": template.runs, "problems": problems, "notices": template.notices}
        plain: Json = json.loads(json.dumps(document))
        return plain
