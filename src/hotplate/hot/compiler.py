"""Turns what a template says into expressions, working out at once whatever needs no resource."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hotplate.files import clean_script, place_of
from hotplate.model.errors import NOWHERE, InputError, Place, Problem, closest
from hotplate.model.expressions import Attr, Call, Ref, call, is_constant
from hotplate.model.graph import child_address
from hotplate.model.values import UNKNOWN, Unknown, conceal, dig, has_secret, has_unknown, reveal
from . import functions, limits, yaql_function
from .catalog import EVERY_FUNCTION, FIRST, Function, functions_of
from .context import Findings, Frame, Undecided
from .template import Template

OMITTED: Any = object()  # what `if` gives when it has no third item: the entry is left out
FACADE_KEYS = {"Metadata": "metadata", "DeletionPolicy": "deletion_policy", "UpdatePolicy": "update_policy"}
MOST_HINTS = 20  # each one searches every name
LONGEST_CONDITION_CHAIN = 50


class _Faulty(ValueError):
    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class Compiler:
    """For one use of one template. A fault is noted in `findings`, and its value is Unknown."""

    def __init__(
        self, frame: Frame, template: Template, parameters: Mapping[str, Any], findings: Findings
    ) -> None:
        self.frame, self.template, self.parameters, self.findings = frame, template, parameters, findings
        self.address: str | None = frame.address or None  # of what is being compiled
        self.place = NOWHERE  # for data that has no place of its own
        self.disabled: set[str] = set()
        self.faulty: set[str] = {name for name, written in template.resources.items() if written is None}
        self.groups: set[str] = set()
        self.nothings: set[str] = set()  # resources whose attributes can be taken as null at once
        self.read_nothing = False
        self.zones: str | None = None  # the address of a resource to add, which reads them from the cloud
        self._doubt = 0  # how many branches around this point may not be taken
        self._conditions: dict[str, Any] = {}
        self._deciding: list[str] = []
        self._special: dict[str, Callable[[Any, Place], Any]] = {
            "get_param": self._get_param,
            "get_resource": self._get_resource,
            "get_attr": self._get_attr,
            "get_file": self._get_file,
            "resource_facade": self._facade,
            "Fn::ResourceFacade": self._facade,
            "Ref": self._ref,
            "Fn::GetAZs": self._zones,
            "not": lambda argument, place: self._negate(self._truth(argument)),
            "and": lambda argument, place: self._combine(argument, decisive=False),
            "or": lambda argument, place: self._combine(argument, decisive=True),
        }

    def complain(self, message: str, place: Place, hint: str | None = None) -> None:
        self.findings.problems.append(Problem(message, place, self.address, hint))

    def suggest(self, word: str, known: Any) -> str | None:
        return closest(word, known) if len(self.findings.problems) < MOST_HINTS else None

    def undecided(self) -> None:
        """An Unknown decides something. Offline, or when a fault made it, checking goes on regardless."""
        if not self.frame.run.context.offline and not self.findings.problems:
            raise Undecided

    def value(self, written: Any, in_condition: bool = False) -> Any:
        result = self._compile(written, in_condition)
        return None if result is OMITTED else result

    def _compile(self, written: Any, in_condition: bool) -> Any:
        if isinstance(written, list):
            items = (self._compile(item, in_condition) for item in written)
            return [item for item in items if item is not OMITTED]
        if not isinstance(written, dict):
            return written
        if len(written) == 1:
            ((name, argument),) = written.items()
            function = functions_of(self.template.version, in_condition).get(name)
            if function or name in EVERY_FUNCTION:
                place = place_of(written, [name], self.place)
                try:
                    if function:
                        return self._function(function, argument, place, in_condition)
                    self._check_absent(EVERY_FUNCTION[name], place, in_condition)
                except ValueError as error:
                    self.complain(f"{name}: {error}", place, getattr(error, "hint", None))
                    return UNKNOWN
        entries = ((key, self._compile(item, in_condition)) for key, item in written.items())
        return {key: item for key, item in entries if item is not OMITTED}

    def _check_absent(self, function: Function, place: Place, in_condition: bool) -> None:
        version = self.template.version
        if function.name in functions_of(version) and in_condition:
            raise _Faulty("it cannot be used in a condition", "conditions can only compare parameters")
        if function.since <= version:
            raise _Faulty(f"heat_template_version {version} no longer has it", f"use {function.successor}")
        if place != self.place:
            message = (
                f"'{function.name}' is plain data here: it is a function only from version {function.since}"
            )
            self.findings.warnings.append(Problem(message, place, hint="raise the heat_template_version"))

    def _function(self, function: Function, written: Any, place: Place, in_condition: bool) -> Any:
        if function.name == "if":
            function.check(written)
            return self.choose(written[0], [*written[1:], OMITTED][:2], place)
        argument = self.value(written, in_condition)
        if function.compute is None:
            function.check(argument)
            return self._special[function.name](argument, place)
        if isinstance(argument, dict | list):
            function.check(argument)
        if function.name == "yaql" and isinstance(argument, dict) and isinstance(argument["expression"], str):
            yaql_function.parse(argument["expression"])
        if function.name == "equals" and isinstance(argument, list) and _surely_differ(*argument):
            return False
        return self.fold(Call(function.name, function, argument, place, function.inspects))

    def fold(self, expression: Call) -> Any:
        if not is_constant(expression.argument):
            return expression
        run = self.frame.run
        if run.excess:
            self.findings.problems.append(run.excess)
            return UNKNOWN
        try:
            return call(expression, expression.argument)
        except InputError as error:
            problems = [problem.at(address=self.address) for problem in error.problems]
            if isinstance(error.__context__, limits.TooMuch) and not self._doubt:
                run.excess = problems[0]  # or each like it would take as long again
            if not self._doubt:
                self.findings.problems += problems
            return UNKNOWN

    def _name(self, argument: Any, what: str) -> str | None:
        """None if it is not known yet."""
        name = reveal(argument)
        if isinstance(name, Unknown):
            self.undecided()
            return None
        if not is_constant(name):
            raise _Faulty(f"{what} cannot come from a resource")
        if isinstance(name, int) and not isinstance(name, bool):
            return str(name)
        if not isinstance(name, str):
            raise _Faulty(f"{what} must be text")
        return name

    def _get_param(self, argument: Any, place: Place) -> Any:
        first, *path = argument if isinstance(argument, list) and argument else [argument]
        if not is_constant(first):  # the name comes from a resource, so every parameter goes along
            return Call("get_param", _pick_parameter, [[[self.parameters]], first, *path], place, inspects=2)
        name = self._name(first, "the name of the parameter")
        if name is None:
            return UNKNOWN
        if name not in self.parameters:
            shown = "of that name" if has_secret(first) else f"'{name}'"
            raise _Faulty(f"there is no parameter {shown}", self.suggest(name, self.parameters))
        value = self.parameters[name]
        if self.frame.run.context.offline and (self._doubt or self.frame.doubtful):
            value = unless_placeholder(value)
        if not path:
            return value
        # The brackets keep the value out of sight, so that its parts stay unknown or secret one by one.
        return self.fold(Call("get_param", functions.select_parameter, [[[value]], *path], place, inspects=2))

    def resource(self, argument: Any) -> str | None:
        """The name of a resource that can be referred to. None if there is nothing more to say."""
        name = self._name(argument, "the name of the resource")
        if name is None or name in self.faulty or (name in self.disabled and self._doubt):
            return None
        if name not in self.template.resources:
            hint = "it is a parameter: use get_param" if name in self.parameters else None
            raise _Faulty(
                f"there is no resource '{name}'", hint or self.suggest(name, self.template.resources)
            )
        if name in self.disabled:
            hint = "put this inside an 'if' with the same condition"
            raise _Faulty(f"the resource '{name}' does not exist, because its condition is false", hint)
        return name

    def _get_resource(self, argument: Any, place: Place) -> Any:
        name = self.resource(argument)
        return UNKNOWN if name is None else Ref(child_address(self.frame.address, name), place)

    def _ref(self, argument: Any, place: Place) -> Any:
        is_resource = isinstance(argument, str) and argument in self.template.resources
        return (self._get_resource if is_resource else self._get_param)(argument, place)

    def _get_attr(self, argument: list[Any], place: Place) -> Any:
        name, rest = self.resource(argument[0]), argument[1:]
        if name is None:
            return UNKNOWN
        if name in self.nothings and rest:
            self.read_nothing = True
            return None
        address = child_address(self.frame.address, name)

        def attribute(words: list[Any]) -> Attr:
            if words and words[0] is not None:
                functions.expect(words[0], str, "the name of the attribute")
            if not all(isinstance(key, str | int) for key in words[1:]):
                raise ValueError("each step of the path must be text or a whole number")
            return Attr(address, words[0] if words else None, tuple(words[1:]), place)

        # In the oldest version, the path goes into the list that a group gives, not into each member's value.
        outside = rest[1:] if self.template.version == FIRST and name in self.groups else []
        words = rest[:1] if outside else rest
        if is_constant(words) and not has_unknown(words) and not has_secret(words):
            result: Any = attribute(words)
        else:
            result = Call("get_attr", attribute, words, place, depends=(address,))
        if outside:
            return Call(
                "get_attr", lambda parts: dig(parts[0], parts[1:]), [result, *outside], place, inspects=2
            )
        return result

    def _get_file(self, argument: Any, place: Place) -> Any:
        written = self._name(argument, "the path")
        if written is None:
            return UNKNOWN
        name = self.frame.linked(written)
        if name is None:
            raise _Faulty("the file was not read", "write the path of a file that exists, not a function")
        text = clean_script(self.frame.run.source.files[name])
        return conceal(text) if has_secret(argument) else text

    def _facade(self, argument: Any, place: Place) -> Any:
        key = FACADE_KEYS.get(argument, argument) if isinstance(argument, str) else ""
        if key not in FACADE_KEYS.values():
            raise _Faulty("the argument must be metadata, deletion_policy or update_policy")
        if self.frame.facade is not None:
            return self.frame.facade[key]
        if self.frame.run.context.offline:
            return UNKNOWN
        raise _Faulty("it works only in a template that another one uses as a type")

    def _zones(self, argument: Any, place: Place) -> Any:
        self.zones = child_address(self.frame.address, "Fn::GetAZs")
        return Attr(self.zones, "names", (), place)

    # Conditions

    @contextmanager
    def doubting(self, doubtful: bool = True) -> Iterator[None]:
        """For what may never be used: a value that does not suit it is no fault."""
        self._doubt += doubtful
        try:
            yield
        finally:
            self._doubt -= doubtful

    def choose(self, condition: Any, branches: list[Any], place: Place) -> Any:
        decision = self.condition(condition, place)
        if not isinstance(decision, Unknown):
            return self._compile(branches[0 if decision else 1], False)
        with self.doubting():
            both = self._compile(branches, False)
        # This is Unknown, but it lets the references in both branches be checked.
        return UNKNOWN if is_constant(both) else Call("if", lambda argument: None, [UNKNOWN, both], place)

    def condition(self, written: Any, place: Place) -> Any:
        """True or False. Unknown only if `undecided` allows it."""
        try:
            decision = self._truth(self.value(written, in_condition=True))
        except _Faulty as error:
            self.complain(str(error), place, error.hint)
            return UNKNOWN
        if isinstance(decision, Unknown):
            self.undecided()
        return decision

    def check_conditions(self) -> None:
        """As in Heat, a faulty one stops nothing unless it is used, and so worked out again."""
        with self.findings.forgiving() as faults:
            for name in self.template.conditions:
                self._named(name)
        if faults:
            self._conditions.clear()

    def _truth(self, value: Any) -> Any:
        plain = reveal(value)
        if plain is None or isinstance(plain, bool | Unknown):
            return True if plain is None else plain
        if not isinstance(plain, str):
            raise _Faulty("a condition must be true, false, or the name of a condition")
        if plain not in self.template.conditions:
            shown = "of that name" if has_secret(value) else f"'{plain}'"
            raise _Faulty(f"there is no condition {shown}", self.suggest(plain, self.template.conditions))
        if plain in self._deciding:
            circle = " -> ".join([*self._deciding[self._deciding.index(plain) :], plain])
            raise _Faulty(f"the conditions depend on each other: {circle}")
        if len(self._deciding) >= LONGEST_CONDITION_CHAIN:
            raise _Faulty(f"conditions build on each other more than {LONGEST_CONDITION_CHAIN} times")
        return self._named(plain)

    def _named(self, name: str) -> Any:
        if name not in self._conditions:
            self._deciding.append(name)
            decision = reveal(self.value(self.template.conditions[name], in_condition=True))
            self._deciding.pop()
            if not isinstance(decision, bool | Unknown):
                place = place_of(self.template.conditions, [name])
                self.complain(
                    f"the condition '{name}' must give true or false", place, "compare with 'equals'"
                )
                decision = UNKNOWN
            self._conditions[name] = decision
        return self._conditions[name]

    @staticmethod
    def _negate(decision: Any) -> Any:
        return UNKNOWN if isinstance(decision, Unknown) else not decision

    def _combine(self, conditions: list[Any], decisive: bool) -> Any:
        result: Any = not decisive
        for decision in map(self._truth, conditions):
            if decision is decisive:
                return decisive
            if isinstance(decision, Unknown):
                result = UNKNOWN
        return result


def unless_placeholder(value: Any) -> Any:
    """For a part that may be switched off. Its parameters often default to nothing, until it is wanted."""
    return UNKNOWN if value is not False and value in (0, "0", "") else value


def _pick_parameter(argument: list[Any]) -> Any:
    if functions.expect(argument[1], str, "the name of the parameter") not in argument[0][0][0]:
        raise ValueError(f"there is no parameter '{argument[1]}'")
    return functions.select_parameter(argument)


def _surely_differ(one: Any, other: Any) -> bool:
    """Templates compare an id with '' or 'none' to see whether one was given. A new id is neither."""
    new, known = (one, other) if isinstance(one, Unknown) else (other, one)
    is_word = isinstance(known, str) and not re.fullmatch(r"[0-9a-f-]{32,36}", known)
    return isinstance(new, Unknown) and new.origin is not None and (known is None or is_word)
