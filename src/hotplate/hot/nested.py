"""A template inside another, as a type or as the text of an OS::Heat::Stack."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from hotplate.files import HOT, parse_yaml
from hotplate.model.errors import InputError, Problem, closest
from hotplate.model.expressions import Attr, Call, Ref, is_constant
from hotplate.model.graph import Expansion, Item, child_address
from hotplate.model.values import UNKNOWN, Json, Path, dig, reveal
from . import arguments, limits, schemas
from .body import Body
from .parameter_types import from_property
from .parameters import Given
from .scopes import Opaque, Opening
from .template import Template, advice, read_template

STACK_ID = "OS::stack_id"


class _Instance:
    def __init__(self, opening: Opening, template: Template, given: Mapping[str, Given], where: Path) -> None:
        self.opening, self.template = opening, template
        findings, use = opening.findings, opening.use
        findings.problems += template.problems
        if not template.readable or (use.outer.doubtful and template.name in use.outer.files):
            raise Opaque  # the second is offline: what would end the recursion is not known
        self.frame = frame = opening.frame(template.name).but(origins=lambda name: use.trace((*where, name)))
        values = arguments.bind(frame, template, given, use.locate(()), findings)
        earlier = opening.state.memo.get("parameters", {})
        self.fingerprints = earlier | arguments.compare(frame, template, values, lambda: earlier, findings)
        if opening.offline and template.name not in frame.run.advised:
            frame.run.advised.add(template.name)
            findings.warnings += advice(template)

        body = Body(frame, template, values, findings)
        self.items: list[Item] = body.items()
        self.members = {item.address for item in self.items}
        self.outputs: Json = {}
        self.faults: dict[str, list[Problem]] = {}
        for name in template.outputs:
            # As in Heat, a faulty output stops nothing unless it is used.
            with findings.forgiving() as self.faults[name]:
                self.outputs[name] = body.output(name)
        self.items += body.helpers()
        section = arguments.section(frame, template, given, values, self.outputs)
        opening.section = replace(section, faults={name: each for name, each in self.faults.items() if each})

    def output(self, name: str) -> Any:
        if self.faults[name]:
            raise InputError(self.faults[name])
        return self.outputs[name]

    def all_outputs(self) -> Json:
        return {name: None if self.faults[name] else value for name, value in self.outputs.items()}

    def result(self, attribute: Callable[[Attr], Any], reference: Any = None) -> Expansion:
        return self.opening.result(self.items, attribute, reference, parameters=self.fingerprints)


def follow(expression: Any, attr: Attr, path: tuple[Any, ...]) -> Any:
    """An expression for what lies at `path`, which reads no more than it must."""
    while path and isinstance(expression, dict | list):
        expression, path = dig(expression, path[:1]), path[1:]
    if not path or is_constant(expression):
        return dig(expression, path)
    return Call("get_attr", lambda parts: dig(parts[0], path), [expression], attr.place, inspects=1)


def _limited(expression: Any, attr: Attr) -> Any:
    def check(value: Any) -> Any:
        limits.check_size(value, scale=4)
        return value

    return Call("get_attr", check, expression, attr.place, inspects=0)


def of_member(address: str, words: tuple[Any, ...], attr: Attr) -> Ref | Attr:
    """A member's attribute, or with no words, its id."""
    return Attr(address, str(words[0]), words[1:], attr.place) if words else Ref(address, attr.place)


def template_file(opening: Opening) -> Expansion:
    use = opening.use
    run = use.outer.run
    template = run.template(use.target.name)
    opening.findings.warnings += run.source.document(template.name)[1]
    given = {}
    # With no default to fall back on, a null is blank here too. A type that is mapped to None gives many.
    required = {name for name, parameter in template.parameters.items() if not parameter.default}
    blanks = dict.fromkeys(sorted(use.outer.nulls & required - run.environment.defaults.keys()))
    for name, value in (blanks | opening.opened(opening.inputs["properties"])).items():
        kind = template.parameters[name].type if name in template.parameters else ""
        if kind == "string" and isinstance(reveal(value), dict | list):
            opening.complain(f"the property '{name}' must be text, not a map or a list", "properties", name)
        given[name] = Given(from_property(kind, value), use.locate(("properties", name)))
    instance = _Instance(opening, template, given, ("properties",))

    def attribute(attr: Attr) -> Any:
        if attr.name is None:
            return _limited(instance.all_outputs(), attr)
        if attr.name in template.outputs:
            return _limited(follow(instance.output(attr.name), attr, attr.path), attr)
        if attr.name.startswith("resource."):
            name, *words = attr.name.split(".", 2)[1:]
            if (address := child_address(use.address, name)) in instance.members:
                return of_member(address, (*words, *attr.path), attr)
            if name in template.resources and opening.findings.problems:
                return UNKNOWN
            wanted, hint = f"resource '{name}'", closest(name, template.resources)
        elif attr.name == "show":
            return None
        else:
            wanted, hint = f"output '{attr.name}'", closest(attr.name, template.outputs)
        raise InputError(
            f"get_attr: {run.source.shown(template.name)} has no {wanted}", place=attr.place, hint=hint
        )

    if faults := instance.faults.get(STACK_ID):
        opening.findings.problems += faults
    return instance.result(attribute, instance.outputs.get(STACK_ID))


def inline_template(opening: Opening) -> Expansion:
    use, stack = opening.use, opening.checked(schemas.Stack)
    run = use.outer.run
    if stack.timeout is not None:
        opening.warn(
            "timeout has no effect here", "properties", "timeout", hint="apply's --timeout covers it"
        )

    text = opening.known(stack.template)
    name = next((name for name, content in run.source.files.items() if content == text), None)
    if name is None:
        shown = f"{use.locate(('properties', 'template'))} (template)"
        document = parse_yaml(text, shown, HOT, opening.findings.warnings)
        template = run.templates[shown] = read_template(shown, shown, document)
    else:
        template = run.template(name)
    given = {
        key: Given(value, use.locate(("properties", "parameters", key)))
        for key, value in opening.opened(stack.raw["parameters"]).items()
        if value is not None
    }
    instance = _Instance(opening, template, given, ("properties", "parameters"))

    def attribute(attr: Attr) -> Any:
        values = {"stack_name": instance.frame.stack_name, "outputs": instance.all_outputs()}
        if attr.name is None or attr.name == "show":
            return follow(values, attr, attr.path)
        if attr.name not in values:
            message = f"get_attr: an OS::Heat::Stack has no attribute '{attr.name}'"
            raise InputError(message, place=attr.place, hint=f"use [{use.name}, outputs, {attr.name}]")
        return _limited(follow(values[attr.name], attr, attr.path), attr)

    return instance.result(attribute)
