"""From the names of SLS files to steps that know what they wait for, or to every problem at once."""

from collections import Counter
from collections.abc import Sequence

from hotplate.model.errors import InputError, Place, Problem
from hotplate.model.graph import Guard
from . import contradictions
from .highstate import Chunk, Highstate
from .order import predecessors
from .reader import Facts
from .requisites import Requisites
from .runner import check
from .targets import Surroundings
from .translator import Step, translate
from .tree import Tree


def compile_states(names: Sequence[str], tree: Tree, facts: Facts, around: Surroundings) -> list[Step]:
    """In the order in which Salt would run them."""
    high = Highstate(names, tree, facts)
    if not high.chunks and not high.problems:
        raise InputError(_nothing_to_do(names, tree, facts))
    requisites = Requisites(high.chunks, high.includes)
    ranks = requisites.in_order()
    problems = [*high.problems, *(requisites.problems if high.is_whole else ())]
    steps: dict[Chunk, Step] = {}
    uses = Counter(chunk.id for chunk in ranks)
    for chunk in ranks:
        try:
            label = chunk.id if uses[chunk.id] == 1 else f"{chunk.id} ({chunk.module} {chunk.name})"
            steps[chunk] = translate(chunk, around, label)
        except InputError as error:
            problems += error.problems
    problems += check(list(steps.values()))
    problems = problems or contradictions.as_written(steps.values())
    if problems:
        raise InputError(sorted(problems, key=lambda entry: (entry.place.file or "", entry.place.line or 0)))
    written = {step: chunk for chunk, step in steps.items()}
    for step, others in predecessors(list(steps.values()), list(ranks.values())).items():
        awaited = {
            word: tuple(dict.fromkeys(steps[chunk].node.address for chunk in chunks))
            for word, chunks in requisites.of[written[step]].items()
        }
        node, onchanges, onfail = step.node, awaited.get("onchanges", ()), awaited.get("onfail", ())
        node.after = [other.node.address for other in others]
        # None of our states reacts to `watch`, which leaves it a `require`, as in Salt.
        node.requires = [*awaited.get("require", ()), *awaited.get("watch", ()), *onchanges]
        node.guard = Guard(onchanges, onfail) if onchanges or onfail else None
    return list(steps.values())


def _nothing_to_do(names: Sequence[str], tree: Tree, facts: Facts) -> Problem:
    place, hint = Place(tree.given(names[0]).path), "is --pillar missing?"
    if facts.pillar_files:
        place, hint = Place(facts.pillar_files[-1].file), "check the pillar's layout and its `enabled: true`"
    if "parameters" in facts.pillar:
        hint = "the pillar looks like a reclass model; expand it first, with `reclass --nodeinfo NODE`"
    return Problem(f"{', '.join(names)} gave no states, so there is nothing to apply", place, hint=hint)
