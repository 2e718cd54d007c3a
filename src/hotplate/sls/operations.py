"""Salt's states and execution functions: whole files without Salt, and one at a time inside it."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from hotplate.files import SALT, parse_yaml, plain, scalars
from hotplate.model.errors import HotplateError, InputError, Problem, closest, same_kind
from hotplate.model.records import Event
from hotplate.model.scrub import MASK, Scrubber
from hotplate.model.values import Json, map_leaves
from hotplate.runtime import Runtime, run
from .compiler import compile_states
from .connections import Connections
from .data import secrets_in, traverse
from .highstate import Chunk
from .order import predecessors
from .reader import Facts, load_grains, load_pillar
from .runner import Run, check
from .states import STATES
from .targets import SANDBOX, CloudTarget, Surroundings
from .translator import RETIRES, Step, translate
from .tree import Tree

if TYPE_CHECKING:
    from .unmanaged import Unmanaged


@dataclass(frozen=True)
class Options:
    """The command line's."""

    file_roots: Sequence[str] = ()
    pillars: Sequence[str] = ()
    grains: str | None = None
    pillar_roots: Sequence[str] = ()
    minion_id: str | None = None
    gpg_keydir: str | None = None
    cloud: str | None = None
    controller: str | None = None
    command_prefix: str | None = None
    state: str | None = None
    parallel: int | None = None
    test: bool = False


@dataclass(frozen=True)
class Highstate:
    results: dict[str, Json]  # by Salt's tag, in Salt's order
    failures: list[Problem]
    seconds: float


@contextmanager
def _with_facts(options: Options) -> Iterator[Facts]:
    """No error leaves with a secret of the pillar in it."""
    facts = Facts(gpg_keydir=options.gpg_keydir)
    try:
        load_grains(facts, options.grains, options.minion_id)
        load_pillar(facts, options.pillar_roots, options.pillars)
        yield facts
    except HotplateError as error:
        scrubber = facts.scrubber
        scrubber.learn(secrets_in(facts.pillar))
        problems = (replace(p, address=p.address and scrubber.text(p.address)) for p in error.problems)
        raise same_kind(error, map(scrubber.problem, problems)) from None


def _surroundings(facts: Facts, options: Options) -> tuple[Tree, Surroundings]:
    tree = Tree(options.file_roots or ["."])

    def config(key: str) -> Any:
        return traverse(facts.grains, key) or traverse(facts.pillar, key)

    def fetch(address: str, with_neighbours: bool) -> str:
        if path := tree.find(address.removeprefix("salt://")):
            return path
        raise InputError(f"no file root has {address}", hint="name its folder with --file-root")

    # Whoever has asked for the sandbox, in either way, must not reach a real cloud.
    cloud = options.cloud or (SANDBOX if os.environ.get("OS_CLOUD") == SANDBOX else None)
    where = (cloud, options.controller, options.command_prefix, options.state)
    return tree, Surroundings(config, fetch, *where, dry_run=options.test)


def _compile(
    names: Sequence[str], facts: Facts, options: Options, warn: Callable[[Problem], None]
) -> list[Step]:
    tree, around = _surroundings(facts, options)
    steps = compile_states(names, tree, facts, around)
    for sls, path in tree.stood_in_for.items():
        warn(Problem(f"{path} is the public formula's, so Hotplate's own {sls} runs in its place"))
    if options.cloud and all(step.target != CloudTarget(options.cloud) for step in steps):
        warn(Problem(f"--os-cloud {options.cloud} is not used: it is only for states that name no cloud"))
    return steps


def prepare(names: Sequence[str], options: Options) -> list[Step]:
    """All that can be done without a cloud. Raises InputError with every problem."""
    with _with_facts(options) as facts:
        return _compile(names, facts, options, lambda problem: None)


def apply(
    names: Sequence[str],
    options: Options,
    on_event: Callable[[Event], None] | None = None,
    warn: Callable[[Problem], None] = lambda problem: None,
) -> Highstate:
    began = time.monotonic()

    async def work(runtime: Runtime) -> Highstate:
        async with Connections((step.target for step in steps), options.parallel) as connections:
            states = Run(steps, connections, runtime, on_event, facts.scrubber)
            await states.check_clouds()
            returned = await states.perform(dry_run=options.test)
        results: dict[str, Json] = {}
        failures = []
        for number, (step, result) in enumerate(returned.items()):
            chunk, milliseconds = step.chunk, round(states.outcomes[step.node.address].seconds * 1000, 3)
            tag, result = _hidden([chunk.tag, result | {"__id__": chunk.id}], facts)
            if tag in results:  # they differ only in what is masked
                tag = tag.replace("_|-", f"_|-{number} ", 1)
            results[tag] = result | {"__sls__": chunk.sls, "__run_num__": number, "duration": milliseconds}
            if result["result"] is False:
                failures.append(Problem(result["comment"], chunk.place, result["__id__"]))
        return Highstate(results, failures, time.monotonic() - began)

    with _with_facts(options) as facts:
        steps = _compile(names, facts, options, warn)
        return run(work)


def _hidden(value: Any, facts: Facts) -> Any:
    """Without what was decrypted, even where that is too short for the scrubber or has become a number."""

    def hide(leaf: Any) -> Any:
        if type(leaf) in (str, int, float) and leaf != "" and str(leaf) in facts.decrypted:
            return MASK
        return facts.scrubber.text(leaf) if isinstance(leaf, str) else leaf

    return map_leaves(value, hide) if facts.decrypted else value


def unmanaged(names: Sequence[str], options: Options, warn: Callable[[Problem], None]) -> "list[Unmanaged]":
    """What the clouds have that none of these states mentions. It writes nothing."""
    from .unmanaged import find_unmanaged

    async def work(runtime: Runtime) -> "list[Unmanaged]":
        async with Connections((step.target for step in steps), options.parallel) as connections:
            await Run(steps, connections, runtime).check_clouds()
            return await find_unmanaged(steps, connections, facts.scrubber, warn)

    with _with_facts(options) as facts:
        steps = _compile(names, facts, options, warn)
        return run(work)


def call_with(name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], options: Options) -> Any:
    """An execution function, without Salt."""
    with _with_facts(options) as facts:
        return _hidden(call(name, arguments, keywords, _surroundings(facts, options)[1]), facts)


def apply_one(call: str, arguments: Mapping[str, Any], around: Surroundings, pending: list[Step]) -> Json:
    """For Salt, which has seen to the requisites. A dry run keeps in `pending` what it has yet to change."""
    module, _, function = call.partition(".")
    given = {key: value for key, value in arguments.items() if key == RETIRES or key[:2] != "__"}
    chunk = Chunk(str(arguments["name"]), module, function, given)

    async def work(runtime: Runtime) -> Json:
        steps = [*_leading_to(step, pending), step]
        async with Connections((entry.target for entry in steps), downloads=around.downloads) as connections:
            states = Run(steps, connections, runtime)
            return (await states.perform(dry_run=around.dry_run, after_pending=bool(pending)))[step]

    try:
        step = translate(chunk, around, f"{len(pending)} {chunk.id}")
        if problems := check([step]):
            raise InputError(problems)
        result = run(work)
    except HotplateError as error:
        comment = "\n".join(str(replace(problem, address=None)) for problem in error.problems)
        return {"name": chunk.name, "result": False, "changes": {}, "comment": Scrubber().text(comment)}
    if around.dry_run and result["result"] is None and result["changes"]:
        pending.append(step)
    return result


def _leading_to(step: Step, pending: Sequence[Step]) -> list[Step]:
    """Those of the pending states that it has to be planned with, such as the one that makes its project."""
    if step.state.stands_alone:
        return []
    steps = [*(other for other in pending if not other.state.stands_alone), step]
    before, needed = predecessors(steps, [0] * len(steps)), {step}
    for other in reversed(steps):
        if other in needed:
            needed.update(before[other])
    return [other for other in steps[:-1] if other in needed]


def call(name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], around: Surroundings) -> Any:
    """An execution function."""
    from .functions import bind

    cloud_name, function = bind(name, arguments, keywords)
    target = around.named_cloud(cloud_name)

    async def work(runtime: Runtime) -> Any:
        async with Connections([target]) as connections:
            return await function(await connections.connect(target.key))

    return run(work)


def parse_words(words: Sequence[str]) -> tuple[list[Any], Json]:
    """As Salt reads a command line: `KEY=VALUE` is a keyword, and a value is YAML if it looks like data."""

    def value(text: str) -> Any:
        if text == "None":
            return None
        if text.startswith(("{", "[", '"', "'")):
            try:
                return plain(parse_yaml(text, "", SALT))
            except InputError as error:
                raise InputError(f"an argument is not valid YAML: {error.problems[0].message}") from None
        # An id such as 010 or 1.10 is not the number that it resembles.
        read = scalars.unquoted(text, SALT) if text else text
        return text if type(read) in (int, float) and str(read) != text else read

    pairs = [re.fullmatch(r"([^\W\d][\w.:-]*)=(?!=)(.*)", word, re.DOTALL) for word in words]
    arguments = [value(word) for word, pair in zip(words, pairs, strict=True) if not pair]
    return arguments, {pair[1]: value(pair[2]) for pair in pairs if pair}


def reference(start: str = "") -> dict[str, dict[str, Json]]:
    """The states and the functions whose names start so."""
    from .functions import FUNCTIONS, usage

    states = {name: {"usage": kind.usage(name), "doc": kind.__doc__} for name, kind in STATES.items()}
    functions = {
        name: {"usage": usage(name), "doc": function.__doc__} for name, function in FUNCTIONS.items()
    }
    found = {
        title: {name: entries[name] for name in sorted(entries) if name.startswith(start)}
        for title, entries in (("states", states), ("functions", functions))
    }
    if not any(found.values()):
        raise InputError(
            f"no state or function starts with '{start}'", hint=closest(start, [*states, *functions])
        )
    return found
