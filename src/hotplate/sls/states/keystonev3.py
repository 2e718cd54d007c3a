"""Arguments that end in `_id` take names too, as the formula's own files pass them."""

import re
from collections.abc import Iterable

from hotplate.model.coerce import Complaint
from hotplate.model.fields import option, refused
from hotplate.model.values import Json
from ..targets import Surroundings
from .base import CloudState, Thing, thing


class _InDomain(CloudState):
    may_replace = False

    domain_id: str | None = option(wire="domain")

    def check(self) -> Iterable[Complaint]:
        if match := re.fullmatch(r"(.+)\{(.+)\}", self.name):
            hint = f"write `name: {match[1]}` and `domain_id: {match[2]}`"
            yield Complaint(("name",), "here the domain is an argument of its own", hint)

    def looks_at(self) -> Iterable[Thing]:
        return ()


class ProjectAbsent(_InDomain, call="keystonev3.project_absent"):
    """No project has this name."""

    noun = "Project"
    resource = "OS::Keystone::Project"

    def changes(self) -> Iterable[Thing]:
        return [("project", None)]  # its children must be gone first, and it does not say which they are


class ProjectPresent(_InDomain, call="keystonev3.project_present"):
    """A project."""

    noun = "Project"
    resource = "OS::Keystone::Project"

    description: str | None = option()
    enabled: bool | None = option()
    parent_id: str | None = option(wire="parent")
    tags: list[str] = option()
    is_domain: bool = refused("domains are not managed", False)

    def looks_at(self) -> Iterable[Thing]:
        return [thing("project", self.parent_id)] if self.parent_id else []


class UserAbsent(_InDomain, call="keystonev3.user_absent"):
    """No user has this name."""

    noun = "User"
    resource = "OS::Keystone::User"


class UserPresent(_InDomain, call="keystonev3.user_present"):
    """A user. An existing one's password is put right only with `password_reset`."""

    noun = "User"
    resource = "OS::Keystone::User"

    description: str | None = option()
    enabled: bool | None = option()
    email: str | None = option()
    password: str | None = option(secret=True)
    password_reset: bool | None = option()
    default_project_id: str | None = option(wire="default_project")

    def looks_at(self) -> Iterable[Thing]:
        return [thing("project", self.default_project_id)] if self.default_project_id else []


class RoleAbsent(_InDomain, call="keystonev3.role_absent"):
    """No role has this name."""

    noun = "Role"
    resource = "OS::Keystone::Role"


class RolePresent(_InDomain, call="keystonev3.role_present"):
    """A role."""

    noun = "Role"
    resource = "OS::Keystone::Role"

    description: str | None = option()


class RoleAssigned(CloudState, call="keystonev3.user_role_assigned"):
    """The user `name` has a role on a project or a domain."""

    noun = "Role assignment"
    resource = "Keystone::RoleGrant"

    name: str = option(required=True, min=1, wire="user")
    role_id: str = option(required=True, wire="role")
    project_id: str | None = option(wire="project")
    domain_id: str | None = option(wire="domain")
    role_domain_id: str | None = option(wire=None)

    def check(self) -> Iterable[Complaint]:
        if bool(self.project_id) == bool(self.domain_id):
            yield Complaint((), "give exactly one of project_id and domain_id")

    def inputs(self, around: Surroundings) -> Json:
        inputs = super().inputs(around)
        return (
            inputs | {"role": f"{self.role_id}{{{self.role_domain_id}}}"} if self.role_domain_id else inputs
        )

    @property
    def subject(self) -> str:
        return f"Role {self.role_id} of user {self.name} on {self.project_id or self.domain_id}"

    def changes(self) -> Iterable[Thing]:
        return [thing("grant", self.name)]

    def looks_at(self) -> Iterable[Thing]:
        project = [thing("project", self.project_id)] if self.project_id else []
        return [thing("user", self.name), thing("role", self.role_id), *project]


class RoleUnassigned(RoleAssigned, call="keystonev3.user_role_unassign"):
    """The user `name` lacks a role on a project or a domain."""
