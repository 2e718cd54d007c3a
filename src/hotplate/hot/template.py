"""One template file with its structure checked. What is faulty is reported and left out."""

import re
from dataclasses import field
from functools import cached_property
from typing import Any

from hotplate.files import Map, place_of
from hotplate.model.classes import dataclass
from hotplate.model.errors import Place, Problem, closest
from .parameters import Parameter, read_parameter
from .usage import ANYTHING, attributes_read, parameters_read

VERSIONS = {
    **{date: date for date in ("2013-05-23", "2014-10-16", "2015-04-30", "2015-10-15", "2016-04-08")},
    **{
        spelling: date
        for date, release in (
            ("2016-10-14", "newton"),
            ("2017-02-24", "ocata"),
            ("2017-09-01", "pike"),
            ("2018-03-02", "queens"),
            ("2018-08-31", "rocky"),
            ("2021-04-16", "wallaby"),
        )
        for spelling in (date, release)
    },
}
NEWEST = "2021-04-16"
CONDITIONS_SINCE = "2016-10-14"
NEED_CONDITIONS = ("conditions", "condition", "external_id")
SECTIONS = (
    "heat_template_version",
    "description",
    "parameter_groups",
    "parameters",
    "resources",
    "outputs",
    "conditions",
)
RESOURCE_KEYS = (
    *("type", "properties", "metadata", "depends_on", "deletion_policy", "update_policy", "description"),
    *("external_id", "condition"),
)
OUTPUT_KEYS = ("value", "description", "condition")
PSEUDO_PARAMETERS = ("OS::stack_id", "OS::stack_name", "OS::project_id")
SOUNDS_SECRET = re.compile(
    r"(passw(or)?d|(^|[_-])pass|passphrase|secret|token|private[_-]?key)$", re.IGNORECASE
)


@dataclass
class Template:
    name: str  # in the Source
    version: str = NEWEST
    document: Any = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    conditions: dict[str, Any] = field(default_factory=dict)
    resources: dict[str, Any] = field(default_factory=dict)  # None for one that is faulty
    outputs: dict[str, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    readable: bool = True

    @cached_property
    def attributes_read(self) -> dict[str, set[str]]:
        return attributes_read(self.document)

    def complain(self, message: str, *path: Any, hint: str | None = None) -> None:
        self.problems.append(Problem(message, place_of(self.document, path), hint=hint))

    def check_keys(self, written: Any, allowed: tuple[str, ...], what: str, *path: Any) -> None:
        for key in written:
            if key not in allowed:
                usual = "it may belong under 'properties'" if "properties" in allowed else None
                self.complain(
                    f"{what} cannot have the key '{key}'", *path, key, hint=closest(key, allowed) or usual
                )
            elif key in NEED_CONDITIONS and self.version < CONDITIONS_SINCE:
                self.complain(f"'{key}' needs heat_template_version {CONDITIONS_SINCE} or later", *path, key)

    def section(self, name: str) -> Any:
        written = self.document.get(name) or {}
        if not isinstance(written, dict):
            self.complain(f"the section '{name}' must be a map", name)
            return {}
        return written

    def entries(self, section: str, allowed: tuple[str, ...]) -> dict[str, Any]:
        """The resources or the outputs. The first allowed key is required."""
        found: dict[str, Any] = {}
        for name, written in self.section(section).items():
            what = f"the {section[:-1]} '{name}'"
            if isinstance(written, dict):
                self.check_keys(written, allowed, what, section, name)
            found[name] = written if isinstance(written, dict) and allowed[0] in written else None
            if found[name] is None:
                self.complain(
                    f"{what} must be a map with a '{allowed[0]}'", section, name, hint="check the indentation"
                )
        return found


def read_template(name: str, shown: str, document: Any) -> Template:
    if not isinstance(document, Map) or "heat_template_version" not in document:
        return Template(name, problems=[_not_a_template(document, shown)], readable=False)
    template = Template(name, document=document)
    version = str(document["heat_template_version"])
    template.version = VERSIONS.get(version, NEWEST)
    if version not in VERSIONS:
        hint = f"use one of {', '.join(VERSIONS)}"
        template.complain(f"there is no template version '{version}'", "heat_template_version", hint=hint)
    template.check_keys(document, SECTIONS, "a template")

    section = template.section("parameters")
    template.parameters = {
        key: read_parameter(key, section, template.version, template.problems) for key in section
    }
    template.conditions = template.section("conditions")
    template.resources = template.entries("resources", RESOURCE_KEYS)
    template.outputs = template.entries("outputs", OUTPUT_KEYS)
    if "" in template.resources:
        template.complain("a resource needs a name", "resources", "")
        template.resources[""] = None
    _check_groups(template)
    return template


def _not_a_template(document: Any, shown: str) -> Problem:
    place = Place(shown, 1)
    if document is None:
        return Problem("the template is empty", place, hint=f"start with 'heat_template_version: {NEWEST}'")
    keys = document if isinstance(document, dict) else {}
    if "AWSTemplateFormatVersion" in keys or "HeatTemplateFormatVersion" in keys:
        return Problem(
            "CloudFormation templates are not supported", place, hint="rewrite it as a HOT template"
        )
    hint = f"add 'heat_template_version: {NEWEST}'"
    if isinstance(document, str) and document.lstrip().startswith("<"):
        hint = "it looks like a web page; use the raw file"
    elif "resources" not in keys and {"parameters", "parameter_defaults", "resource_registry"} & set(keys):
        hint = "if it is an environment, give it with -e"
    return Problem("this is not a HOT template: it has no heat_template_version", place, hint=hint)


def _check_groups(template: Template) -> None:
    groups = template.document.get("parameter_groups") or []
    if not isinstance(groups, list):
        template.complain("the section 'parameter_groups' must be a list", "parameter_groups")
        return
    seen: set[str] = set()
    for at, group in enumerate(groups):
        names = group.get("parameters") if isinstance(group, dict) else None
        if not isinstance(names, list):
            template.complain("a parameter group needs a list of 'parameters'", "parameter_groups", at)
            continue
        for position, name in enumerate(map(str, names)):
            path = ("parameter_groups", at, "parameters", position)
            if name not in template.parameters and name not in PSEUDO_PARAMETERS:
                template.complain(
                    f"there is no parameter '{name}'", *path, hint=closest(name, template.parameters)
                )
            elif name in seen:
                template.complain(f"the parameter '{name}' is in more than one group", *path)
            seen.add(name)


def advice(template: Template) -> list[Problem]:
    """What is legal, but probably not meant."""
    used = parameters_read(template.document)
    found = []
    for name, parameter in template.parameters.items():
        if not used & {name, ANYTHING}:
            found.append(Problem(f"the parameter '{name}' is never used", parameter.place))
        if parameter.type == "string" and not parameter.hidden and SOUNDS_SECRET.search(name):
            message = f"the parameter '{name}' looks like a secret, but is not hidden"
            found.append(Problem(message, parameter.place, hint="add 'hidden: true'"))
    return found
