"""A stack's files and parameters, in a form that is safe to show."""

import yaml

from hotplate import engine, hot
from hotplate.files.spans import Spans, child, entries, walk
from hotplate.hot.catalog import EVERY_FUNCTION
from hotplate.hot.secret_inputs import declared_names, secret_names
from hotplate.model.errors import InputError
from hotplate.model.results import StoredInputs
from hotplate.model.scrub import MASK, Scrubber
from hotplate.model.values import Secret
from . import earlier
from .session import Session


class Masking:
    """Secrets are masked where they are written, however short, and wherever else their text occurs."""

    def __init__(self, source: "hot.Source", scrubber: Scrubber) -> None:
        self._source, self._scrubber, self.names = source, scrubber, secret_names(source)
        self._declared = declared_names(source)

    def file(self, name: str, text: str) -> str:
        if name in self._source.environments or "heat_template_version" in text:
            spans = Spans(text)
            hidden = self._hidden_nodes(spans.root)
            if name in self._source.environments:
                hidden += self._undeclared_nodes(spans.root)
            text = spans.edited((spans.start(node), spans.end(node), f'"{MASK}"') for node in hidden)
        return self._scrubber.text(text)

    def _undeclared_nodes(self, root: yaml.Node | None) -> list[yaml.Node]:
        """The template that hides one may be gone, or another stack's."""
        sections = (child(node, name) for node in walk(root) for name in ("parameters", "parameter_defaults"))
        return [
            value
            for section in sections
            if isinstance(section, yaml.MappingNode)
            for key, value in section.value
            if value.value and str(key.value) not in self._declared
        ]

    def _hidden_nodes(self, root: yaml.Node | None) -> list[yaml.Node]:
        declarations = child(root, "parameters") if child(root, "heat_template_version") else None
        labels = (child(root, "resources"), child(root, "outputs"), child(root, "parameter_merge_strategies"))
        found = []
        for node in walk(root):
            for key, (_, value) in entries(node).items() if node not in labels else ():
                secret = child(value, "default") if node is declarations else value
                is_call = len(inner := entries(secret)) == 1 and inner.keys() <= EVERY_FUNCTION.keys()
                if key in self.names and secret and secret.value and not is_call:
                    found.append(secret)
        return found


async def stored_inputs(session: Session, run: int | None, reveal: bool = False) -> StoredInputs:
    await session.require_known()
    source = session.source if run is None else earlier.of_run(session, run)[0]
    if source is None:
        raise InputError("the stack has no template on record", hint="apply one first")
    if reveal:
        return StoredInputs(
            source.template, source.environments, source.files, source.parameters, source.sizes
        )
    scrubber = session.tracker.context.scrubber
    await session.tracker.load()
    engine.secrets_in(session.graph(source), scrubber)
    masking = Masking(source, scrubber)
    parameters = {
        key: Secret(None) if key in masking.names else value for key, value in source.parameters.items()
    }
    return StoredInputs(
        scrubber.text(source.template),
        tuple(map(scrubber.text, source.environments)),
        {scrubber.text(name): masking.file(name, text) for name, text in source.files.items()},
        scrubber.value(parameters),
        dict(source.sizes),
    )
