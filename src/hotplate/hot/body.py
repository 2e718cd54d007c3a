"""The resources and outputs of one use of a template, as items of the graph."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from hotplate.files import place_of
from hotplate.model.errors import InputError, Problem
from hotplate.model.expressions import Call, is_constant
from hotplate.model.graph import Item, Node, Scope, child_address
from hotplate.model.records import Policy
from hotplate.model.resource import AnyResource
from hotplate.model.values import UNKNOWN, Json, Path, Unknown, reveal
from . import unknown_types
from .budget import within_limit
from .catalog import EVERY_FUNCTION
from .compiler import OMITTED, Compiler
from .context import Findings, Frame, Locate, Trace, Use
from .functions import with_plain_keys
from .paths import rebased
from .registry import Registry, Target, is_template_name
from .schemas import GROUPS, OTHER_STACK, SCOPE_TYPES
from .template import Template
from .type_index import find_type
from .usage import parameters_read

POLICIES = {spelling: policy for policy in Policy for spelling in (policy.value, policy.value.lower())}


class Body:
    """A group's members have no text of their own, so it gives `locate` and `trace`, and `adjust` for their frames."""

    def __init__(
        self,
        frame: Frame,
        template: Template,
        parameters: Json,
        findings: Findings,
        locate: Locate | None = None,
        trace: Trace | None = None,
        adjust: Callable[[str], Frame] | None = None,
    ) -> None:
        self.frame, self.template, self.findings = frame, template, findings
        self.compiler = Compiler(frame, template, parameters, findings)
        self._locate, self._trace, self._adjust = locate, trace, adjust
        self._doubtful: set[str] = set()
        if locate:
            self.compiler.place = locate(())

    def locator(self, name: str) -> Locate:
        resources = self.template.resources
        section = self.template.document.get("resources", resources)
        return self._locate or (lambda path: place_of(section, (name, *path)))

    def _origins(self, written: Any, path: Path) -> list[str]:
        for key in path:
            if not isinstance(written, dict) or (len(written) == 1 and next(iter(written)) in EVERY_FUNCTION):
                break
            written = written.get(key)
        names = parameters_read(written, self.template.conditions)
        return sorted({origin for name in names for origin in self.frame.origins(name)})

    def items(self) -> list[Item]:
        """Raises Undecided."""
        compiler = self.compiler
        compiler.check_conditions()
        targets = {}
        if not self.frame.is_group:  # which may grow to have the member
            self._check_registry(self.frame.registry, self.template.resources)
        for name, written in self.template.resources.items():
            compiler.address = child_address(self.frame.address, name)
            if written is not None and self._is_enabled(name, written):
                if target := self._target(name, written["type"]):
                    targets[name] = target
                else:
                    compiler.faulty.add(name)
        compiler.address = self.frame.address or None
        compiler.groups = {name for name, target in targets.items() if target.name in GROUPS}
        definitions = (self.template.resources[name] for name in targets)
        place = place_of(self.template.document, ["resources"], compiler.place)
        if not within_limit(self.frame, definitions, 1, place, self.findings):
            compiler.faulty.update(targets)
            return []
        alike = Counter(targets.values())
        items = [self._item(name, target, alike[target]) for name, target in targets.items()]
        for name in filter(self.template.resources.get, compiler.faulty):
            compiler.address = child_address(self.frame.address, name)
            compiler.value(self.template.resources[name].get("properties"))  # for its other faults
        compiler.address = self.frame.address or None
        compiler.nothings = {name for name, target in targets.items() if target.name == "OS::Heat::None"}
        return items

    def _check_registry(self, registry: Registry, names: Collection[str]) -> None:
        for problem, protects in registry.astray(names):
            (self.findings.problems if protects else self.findings.warnings).append(problem)

    def helpers(self) -> list[Item]:
        """What the functions used so far need."""
        if self.compiler.zones is None:
            return []
        from .types.zones import AvailabilityZones

        return [Node(address=self.compiler.zones, type=AvailabilityZones, inputs={})]

    def output(self, name: str) -> Any:
        """Doing without a type must not make a template unusable for the sake of an output."""
        problems, before = self.findings.problems, len(self.findings.problems)
        self.compiler.read_nothing = False
        value = self._output(name)
        if not self.compiler.read_nothing or len(problems) == before or self.frame.run.excess:
            return value
        message = f"the output '{name}' is null, since it reads an OS::Heat::None: {problems[before].message}"
        self.findings.warnings.append(Problem(message, problems[before].place))
        del problems[before:]
        return None

    def _output(self, name: str) -> Any:
        written = self.template.outputs[name]
        if written is None:
            return UNKNOWN
        if "condition" not in written:
            return self.compiler.value(written["value"])
        place = place_of(written, ["condition"])
        value = self.compiler.choose(written["condition"], [written["value"], None], place)
        return None if value is OMITTED else value

    def _is_enabled(self, name: str, written: Json) -> bool:
        if "condition" not in written:
            return True
        decision = self.compiler.condition(written["condition"], self.locator(name)(("condition",)))
        if isinstance(decision, Unknown):
            self._doubtful.add(name)
        elif not decision:
            self.compiler.disabled.add(name)
        return bool(decision)

    def _target(self, name: str, written: Any) -> Target | None:
        if isinstance(written, Unknown):
            self.compiler.undecided()
            return None
        hint: str | None
        try:
            if not isinstance(written, str):
                raise InputError("the type must be text")
            if file := self.frame.linked(written):
                return Target(file, is_file=True)
            for target in self.frame.registry.choices(written, name):
                if target.is_file or _is_type(target.name):
                    return target
            first = next(self.frame.registry.choices(written, name)).name
            message, hint = unknown_types.explain(written, first, suggest=len(self.findings.problems) < 20)
            if is_template_name(written):
                message = f"the template '{written}' was not read"
                hint = (
                    "check that it exists; if a function picks it, map a type to it in the resource_registry"
                )
        except InputError as error:
            message, hint = error.problems[0].message, None
        self.compiler.complain(message, self.locator(name)(("type",)), hint)
        return None

    def _item(self, name: str, target: Target, alike: int) -> Item:
        compiler, written, locate = self.compiler, self.template.resources[name], self.locator(name)
        compiler.address = address = child_address(self.frame.address, name)
        trace = self._trace or partial(self._origins, written)
        frame = self._adjust(name) if self._adjust else self.frame
        with compiler.doubting(name in self._doubtful):
            sections = {
                key: self._section(written, key, locate)
                for key in ("properties", "metadata", "update_policy")
            }
            policy = self._policy(written.get("deletion_policy"), locate)
            external_id = self._constant(written.get("external_id"), "external_id", locate)
        requires = self._depends_on(written.get("depends_on"), locate)
        restricted, hooks = (frame.registry.words(key, name) for key in ("restricted_actions", "hooks"))
        may_replace, may_update = (
            frame.may_replace and "replace" not in restricted,
            "update" not in restricted,
        )
        kind = None if target.is_file or target.name in SCOPE_TYPES else find_type(target.name)

        if target == Target("OS::Heat::Stack") and external_id is not None:
            kind = find_type(OTHER_STACK)
        if kind is None:
            what = "a nested template or a group"
            if policy is Policy.SNAPSHOT:
                compiler.complain(
                    f"{what} cannot take a snapshot", locate(("deletion_policy",)), "use Retain"
                )
            if external_id is not None:
                compiler.complain(f"{what} cannot have an external_id", locate(("external_id",)))
            outer = frame.but(
                copies=frame.copies * alike,
                doubtful=frame.doubtful or name in self._doubtful,
                may_replace=may_replace,
            )
            return Scope(
                address=address,
                written_as=written["type"],
                type_name=written["type"] if target.is_file else target.name,
                inputs=sections,
                requires=requires,
                locate=locate,
                policy=policy,
                hooks=hooks,
                may_update=may_update,
                region=_region_of if target == Target("OS::Heat::Stack") else lambda inputs: None,
                expand=partial(frame.run.expand, Use(outer, name, target, locate, trace, policy)),
            )
        if sections["update_policy"] and not kind.any_attribute:
            message = "update_policy has no effect here: only groups use it"
            self.findings.warnings.append(Problem(message, locate(("update_policy",)), address))
        if frame.registry.resources:
            self._check_registry(frame.registry.within(name), ())
        return Node(
            address=address,
            written_as=written["type"],
            type=kind,
            inputs=rebased(compiler, kind, sections["properties"], locate(("properties",))),
            metadata=sections["metadata"],
            requires=requires,
            locate=lambda path: locate(("properties", *path) if path else ()),
            parameters=lambda key: [
                origin for spelling in _spellings(kind, key) for origin in trace(("properties", spelling))
            ],
            defaults={kind.usage_field: self.frame.attributes_read(name)} if kind.usage_field else {},
            policy=policy,
            external_id=external_id,
            may_replace=may_replace,
            hooks=hooks,
            may_update=may_update,
            replace_hint=None
            if may_replace and may_update
            else "the environment's restricted_actions forbid that",
            pause=frame.pause,
        )

    def _section(self, written: Json, key: str, locate: Locate) -> Any:
        """An expression that gives a map."""
        if written.get(key) is None:
            return {}
        value = self.compiler.value(written[key])
        if isinstance(value, dict):
            return value
        return self.compiler.fold(Call(key, _as_map, [[value]], locate((key,)), inspects=2))

    def _constant(self, written: Any, key: str, locate: Locate) -> str | None:
        value = reveal(self.compiler.value(written))
        if isinstance(value, Unknown):
            self.compiler.undecided()
            return repr(value) if key == "external_id" else None
        if not is_constant(value) or isinstance(value, dict | list):
            self.compiler.complain(f"{key} must be text that does not depend on a resource", locate((key,)))
            return None
        if value == "" and key == "external_id":
            is_given_later = self.frame.run.context.offline and isinstance(written, dict)
            if not is_given_later:
                hint = "give the id of the object; to have one made, leave external_id out"
                self.compiler.complain("external_id is empty", locate((key,)), hint)
            return repr(UNKNOWN)
        return None if value in (None, "") else str(value)

    def _policy(self, written: Any, locate: Locate) -> Policy:
        name = self._constant(written, "deletion_policy", locate) or Policy.DELETE.value
        if name not in POLICIES:
            hint = self.compiler.suggest(name, [policy.value for policy in Policy])
            self.compiler.complain(
                "deletion_policy must be Delete, Retain or Snapshot", locate(("deletion_policy",)), hint
            )
        return POLICIES.get(name, Policy.DELETE)

    def _depends_on(self, written: Any, locate: Locate) -> list[str]:
        compiler, addresses = self.compiler, []
        for at, entry in enumerate(written if isinstance(written, list) else [written] if written else []):
            name, place = str(entry), locate(("depends_on", at))
            if isinstance(entry, dict | list):
                compiler.complain("depends_on takes the names of resources", place, "write just the name")
            elif name not in self.template.resources:
                hint = compiler.suggest(name, self.template.resources)
                compiler.complain(f"depends_on: there is no resource '{name}'", place, hint)
            elif name not in compiler.disabled and name not in compiler.faulty:
                addresses.append(child_address(self.frame.address, name))
        return addresses


def _region_of(inputs: Json) -> Any:
    """The one that an OS::Heat::Stack names. Whatever is wrong with it is told when that is opened."""
    value: Any = inputs
    for key in ("properties", "context", "region_name"):
        if isinstance(value, Unknown):
            break
        value = plain.get(key) if isinstance(plain := reveal(value), dict) else None
    return None if isinstance(reveal(value), dict | list) else value


def _spellings(kind: type[AnyResource], key: str) -> list[str]:
    return [key, *kind.fields[key].aliases] if key in kind.fields else [key]


def _is_type(name: str) -> bool:
    """Names with fewer parts are for Salt states and LXC profiles."""
    return name in SCOPE_TYPES or (name.count("::") >= 2 and find_type(name) is not None)


def _as_map(argument: list[list[Any]]) -> Any:
    value = with_plain_keys(argument[0][0])
    if value is not None and not isinstance(value, dict | Unknown):
        raise ValueError("it must be a map")
    return value or {}
