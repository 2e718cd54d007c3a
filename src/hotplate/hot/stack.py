"""From a Source to a Graph."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from hotplate.model.errors import NOWHERE, InputError
from hotplate.model.expressions import Call
from hotplate.model.graph import Graph
from hotplate.model.values import Json
from . import arguments
from .body import Body
from .context import Context, Findings, Frame, Run
from .environment import merge_environments
from .expansion import expand
from .parameters import Parameter
from .source import Source
from .template import Template, advice


def build(source: Source, context: Context) -> Graph:
    """Pure. Every fault that can be found is in the graph's `problems`."""
    findings = Findings()
    try:
        frame, template, values = _start(source, context, findings)
    except InputError as error:
        return Graph(problems=error.problems)

    @cache
    def earlier() -> Mapping[str, str]:
        if context.previous is None:
            return {}
        try:
            return arguments.fingerprints(*_start(context.previous, context, Findings()), every=True)
        except InputError:
            return {}

    arguments.compare(frame, template, values, earlier, findings)

    @cache
    def changed() -> set[str]:
        now = arguments.fingerprints(frame, template, values, every=True)
        return {name for name, before in earlier().items() if now.get(name, before) != before}

    body = Body(frame.but(origins=lambda name: changed() & {name}), template, values, findings)
    items = body.items()
    outputs = {name: _output(body, name) for name in template.outputs}
    findings.problems += filter(None, [frame.run.excess])
    return Graph(
        items=[*items, *body.helpers()],
        outputs=outputs,
        problems=list(dict.fromkeys(findings.problems)),
        warnings=list(dict.fromkeys(findings.warnings + (advice(template) if context.offline else []))),
        lookups=findings.lookups,
        secrets=arguments.hidden_values(template, values),
        directives=frame.run.environment.directives,
        section=arguments.section(frame, template, frame.run.environment.parameters, values, outputs),
    )


def _output(body: Body, name: str) -> Any:
    """As in Heat, a faulty one stops nothing. Whoever asks for it gets its error."""
    with body.findings.forgiving() as faults:
        value = body.output(name)

    def fail(argument: None) -> None:
        raise InputError(faults)

    if faults:
        del body.findings.warnings[-len(faults) :]  # the engine warns of each output that fails
    return Call("output", fail, None) if faults else value


def _start(source: Source, context: Context, findings: Findings) -> tuple[Frame, Template, Json]:
    run = Run(source, replace(context, previous=None), expand)
    template = run.template(source.template)
    if not template.readable:
        raise InputError(template.problems)
    run.environment = environment = merge_environments(source, cache(lambda: _declared(run)))
    findings.problems += template.problems + environment.problems
    findings.warnings += source.document(source.template)[1] + environment.warnings
    frame = Frame(run, "", context.stack_name, context.stack_id, environment.registry, (source.template,))
    return frame, template, arguments.bind(frame, template, environment.parameters, NOWHERE, findings)


def _declared(run: Run) -> dict[str, Parameter]:
    """The parameters of every template, since `parameter_defaults` reach them all."""
    found: dict[str, Parameter] = {}
    for name in (*sorted(run.source.files), run.source.template):
        with suppress(InputError):  # reported if it is ever used as a template
            if "heat_template_version" in run.source.files[name]:
                found |= {key: each for key, each in run.template(name).parameters.items() if each.type}
    return found
