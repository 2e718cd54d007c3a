"""From one state's arguments to a node of the engine's graph. Both ways of running states come through here."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from hotplate.files import plain
from hotplate.model.coerce import Coercion, Complaint
from hotplate.model.errors import NOWHERE, InputError, Problem, closest
from hotplate.model.graph import Node, child_address
from hotplate.model.values import Json, leaves
from .gpg import MESSAGE
from .helpers import SECOND_WAY
from .highstate import Chunk
from .states import STATES, State
from .targets import Surroundings, Target

REQUISITES = ("require", "watch", "onchanges", "onfail")
# To Salt these two mean "any" as well.
SYNONYMS = {"onchanges_any": "onchanges", "onfail_any": "onfail"}
CONDITIONS = ("onlyif", "unless")
OURS = {*REQUISITES, *(f"{word}_in" for word in REQUISITES), *SYNONYMS, *CONDITIONS, "order"}
# For `status: absent`, our formulas give an absent state this: the state that it undoes, with its arguments.
RETIRES = "__retires__"
NEEDS_SALT = {"prereq", "prereq_in", "listen", "listen_in", "use", "use_in", "require_any", "watch_any"}
NEEDS_SALT |= {"onfail_all", "onfail_stop", "check_cmd", "creates", "retry", "failhard", "parallel", "umask"}
NEEDS_SALT |= {"fire_event", "reload_modules", "reload_grains", "reload_pillar", "runas", "runas_password"}


@dataclass(eq=False)
class Step:
    """A state that is ready to run."""

    chunk: Chunk
    state: State
    target: Target
    node: Node
    conditions: dict[str, list[str | bool]] = field(default_factory=dict)  # onlyif and unless

    def problem(self, problem: Problem) -> Problem:
        """One from the engine, in the state's own terms."""
        return replace(problem, message=self.state.in_own_words(problem.message), address=self.chunk.id)


def translate(chunk: Chunk, around: Surroundings, label: str) -> Step:
    """`label` tells it from the run's other states. Raises InputError."""
    kind = _kind(chunk)
    chunk = _retiring(chunk, kind)
    problems = [
        chunk.problem(f"'{key}' needs Salt", key, hint=SECOND_WAY)
        for key in chunk.arguments
        if key in NEEDS_SALT and key not in kind.fields
    ]
    if chunk.arguments.get("cloud_name", "-") in (None, "", "None"):
        hint = "name a cloud, or leave the argument out to use the run's own"
        problems.append(chunk.problem("cloud_name: is empty", "cloud_name", hint=hint))
    for key, value in chunk.arguments.items():
        if any(isinstance(leaf, str) and MESSAGE.search(leaf) for leaf in leaves(value)):
            hint = "make `#!jinja|yaml|gpg` the first line of the file that has it"
            problems.append(chunk.problem(f"{key}: is still encrypted", key, hint=hint))
    coercion = Coercion()
    state = kind(coercion.shape(kind, _arguments(chunk, kind)))
    problems += [_as_problem(entry, chunk, kind) for entry in coercion.complaints or list(state.check())]
    conditions = {key: _commands(chunk, key, problems) for key in CONDITIONS if key in chunk.arguments}
    if problems:
        raise InputError(problems)
    try:
        target, inputs = state.target(around), state.inputs(around)
    except InputError as error:
        raise InputError(_at_its_argument(problem, chunk) for problem in error.problems) from None
    node = Node(
        address=child_address("", label),
        type=state.resource_type(),
        inputs=inputs,
        ownership=state.ownership,
        target=target.key,
        defaults=state.defaults,
        names=state.names(),
        may_replace=state.may_replace or bool(state.raw.get("replace")),
        replace_hint=state.replace_hint,
        locate=lambda path: chunk.locate(state.path_for(path)),
    )
    return Step(chunk, state, target, node, conditions)


def _kind(chunk: Chunk) -> type[State]:
    if chunk.call in STATES:
        return STATES[chunk.call]
    if not chunk.function:
        raise InputError(chunk.problem(f"'{chunk.module}' names no function", hint="write MODULE.FUNCTION"))
    own = [call.partition(".")[2] for call in STATES if call.startswith(f"{chunk.module}.")]
    modules = {call.partition(".")[0] for call in STATES}
    guess = closest(chunk.function, own) if own else closest(chunk.module, modules)
    hint = f"{guess} If not, {SECOND_WAY}" if guess else SECOND_WAY
    raise InputError(chunk.problem(f"'{chunk.call}' is not one of Hotplate's states", hint=hint))


def _retiring(chunk: Chunk, kind: type[State]) -> Chunk:
    """It takes those arguments that say which object is meant, so a slip in any of them must not pass."""
    arguments = dict(chunk.arguments)
    retired = arguments.pop(RETIRES, None)
    for call, declared in retired.items() if isinstance(retired, dict) else ():
        undone = STATES[call]
        known = [*kind.spellings, *undone.spellings, *filter(None, [undone.name_from])]
        if unknown := [key for key in declared if key not in known]:
            message = f"{call} has no argument '{unknown[0]}'"
            raise InputError(chunk.problem(message, unknown[0], hint=closest(unknown[0], known)))
        arguments |= {key: value for key, value in declared.items() if key in kind.spellings}
        arguments["name"] = declared.get(undone.name_from, arguments["name"])
    return replace(chunk, arguments=arguments) if retired else chunk


def _arguments(chunk: Chunk, kind: type[State]) -> Json:
    given = {
        key: plain(value)
        for key, value in chunk.arguments.items()
        if key in kind.fields or key not in OURS | NEEDS_SALT
    }
    # Jinja prints a missing value as None, which YAML reads as a word.
    given |= {key: None for key, value in given.items() if value == "None" and key != "name"}
    name = given.pop(kind.name_from, None) if kind.name_from else None
    return {**given, "name": given.get("name", chunk.id) if name is None else name}


def _as_problem(complaint: Complaint, chunk: Chunk, kind: type[State]) -> Problem:
    message, hint = str(complaint).replace("the property '", "the argument '"), complaint.hint
    if len(complaint.path) == 1 and complaint.message == "there is no such property":
        known = [*kind.spellings, *filter(None, [kind.name_from])]
        message = f"{chunk.call} has no argument '{complaint.path[0]}'"
        hint = closest(str(complaint.path[0]), [*known, *OURS]) or f"it takes {', '.join(known)}"
    return chunk.problem(message, *complaint.path, hint=hint)


def _at_its_argument(problem: Problem, chunk: Chunk) -> Problem:
    """A fault inside another file stays there."""
    if problem.place != NOWHERE and problem.place.line is not None:
        return problem.at(address=chunk.id)
    first_word = re.findall(r"^\w+(?=:)", problem.message)
    return replace(problem, place=chunk.locate(first_word), address=chunk.id)


def _commands(chunk: Chunk, key: str, problems: list[Problem]) -> list[Any]:
    value = chunk.arguments[key]
    commands = value if isinstance(value, list) else [value]
    if any(isinstance(command, dict) for command in commands):
        hint = f"a command that holds ': ' needs quotes; otherwise {SECOND_WAY}"
        problems.append(chunk.problem(f"{key}: calling a Salt function needs Salt", key, hint=hint))
    elif not commands or not all(isinstance(command, str | bool) and command != "" for command in commands):
        problems.append(chunk.problem(f"{key}: must be a shell command, or a list of them", key))
    return commands
