"""Arguments that end in `_id` take names too, as the formula's own files pass them."""

import re
from collections.abc import Iterable, Sequence

from hotplate.hot import type_index
from hotplate.model.coerce import Complaint
from hotplate.model.fields import option, refused
from hotplate.model.resource import AnyResource
from hotplate.model.values import Json
from ..targets import Surroundings
from .base import CloudState, Thing, qualified, thing


class DomainAbsent(CloudState, call="keystonev3.domain_absent"):
    """No domain has this name. One that still has projects, users, groups or roles fails the state."""

    noun = "Domain"
    resource = "OS::Keystone::Domain"

    def looks_at(self) -> Iterable[Thing]:
        return ()


class DomainPresent(DomainAbsent, call="keystonev3.domain_present"):
    """A domain."""

    description: str | None = option()
    enabled: bool | None = option()


class _InDomain(CloudState):
    may_replace = False

    domain_id: str | None = option(wire="domain")

    def check(self) -> Iterable[Complaint]:
        if match := re.fullmatch(r"(.+)\{(.+)\}", self.name):
            hint = f"write `name: {match[1]}` and `domain_id: {match[2]}`"
            yield Complaint(("name",), "here the domain is an argument of its own", hint)

    def names(self) -> Sequence[str]:
        return [self.name, qualified(self.name, self.domain_id)]

    def looks_at(self) -> Iterable[Thing]:
        homes = [self.raw.get("parent_id"), self.raw.get("default_project_id")]
        return [("domain", None), *(thing("project", home) for home in homes if home)]


class ProjectAbsent(_InDomain, call="keystonev3.project_absent"):
    """No project has this name. With `only_if_empty`, one that still has servers or the like fails the state."""

    noun = "Project"
    resource = "OS::Keystone::Project"

    only_if_empty: bool | None = option(wire=None)

    def resource_type(self) -> type[AnyResource]:
        vacant = type_index.find_type("Keystone::VacantProject")
        return vacant if vacant and self.only_if_empty else super().resource_type()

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
    is_domain: bool = refused("use keystonev3.domain_present", False)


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


class GroupAbsent(_InDomain, call="keystonev3.group_absent"):
    """No group has this name."""

    noun = "Group"
    resource = "OS::Keystone::Group"


class GroupPresent(GroupAbsent, call="keystonev3.group_present"):
    """A group."""

    description: str | None = option()


class MemberPresent(CloudState, call="keystonev3.group_member_present"):
    """The group `name` has the user `user_id`."""

    noun = "Membership"
    title = "Member {user_id} of group {name}"
    resource = "Keystone::GroupMember"

    name: str = option(required=True, min=1, wire="group")
    user_id: str = option(required=True, wire="user")

    def changes(self) -> Iterable[Thing]:
        return [thing("grant", self.user_id)]

    def looks_at(self) -> Iterable[Thing]:
        return [("domain", None), thing("user", self.user_id), thing("group", self.name)]


class MemberAbsent(MemberPresent, call="keystonev3.group_member_absent"):
    """The group `name` lacks the user `user_id`."""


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
        return f"Role {self.role_id} of {self.fields['name'].wire} {self.name} on {self.project_id or self.domain_id}"

    def changes(self) -> Iterable[Thing]:
        return [thing("grant", self.name)]

    def looks_at(self) -> Iterable[Thing]:
        project = [thing("project", self.project_id)] if self.project_id else []
        return [
            ("domain", None),
            thing(str(self.fields["name"].wire), self.name),
            thing("role", self.role_id),
            *project,
        ]


class RoleUnassigned(RoleAssigned, call="keystonev3.user_role_unassign"):
    """The user `name` lacks a role on a project or a domain."""


class GroupRoleAssigned(RoleAssigned, call="keystonev3.group_role_assigned"):
    """The group `name` has a role on a project or a domain."""

    name: str = option(required=True, min=1, wire="group")


class GroupRoleUnassigned(GroupRoleAssigned, call="keystonev3.group_role_unassign"):
    """The group `name` lacks a role on a project or a domain."""
