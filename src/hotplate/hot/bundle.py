"""A stack's files as Heat's clients send them: all in one piece, and named as the templates spell them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError
from hotplate.model.values import dig
from . import limits
from .loader import load_given
from .source import Source

TEMPLATE, ENVIRONMENT = "(template)", "(environment)"
Text = str | Mapping[str, Any]


@dataclass(frozen=True)
class Bundle:
    """It takes the place of a template. No local file is read for it.

    With `amends`, whatever it leaves out stays as the stack has it, but for the parameters in `clears`.
    """

    template: Text | None = None
    files: Mapping[str, Text] = field(default_factory=dict)
    environment: Text | None = None
    environment_files: Sequence[str] = ()  # keys of `files`
    template_url: str | None = None
    amends: bool = False
    clears: Sequence[str] = ()

    @property
    def has_template(self) -> bool:
        return self.template is not None or self.template_url is not None

    @property
    def environment_names(self) -> list[str]:
        return [*[ENVIRONMENT] * bool(self.environment), *self.environment_files]

    def texts(self) -> dict[str, str]:
        """Every file in it, by the name that messages give it."""
        return self._texts

    @cached_property
    def _texts(self) -> dict[str, str]:
        own = {TEMPLATE: self.template, ENVIRONMENT: self.environment or None}
        try:  # indenting multiplies the size of what is deep
            limits.check_size(
                [{name: each for name, each in {**self.files, **own}.items() if not isinstance(each, str)}],
                scale=4,
            )
        except limits.TooMuch as error:
            raise InputError(
                f"the files are too large: {str(error).replace('the result', 'their data')}"
            ) from None
        return {name: _text(each) for name, each in {**self.files, **own}.items() if each is not None}


def _text(document: Text) -> str:
    return document if isinstance(document, str) else json.dumps(document, indent=1, ensure_ascii=False)


def load_bundle(bundle: Bundle, parameters: Mapping[str, Any], stored: Source | None = None) -> Source:
    """`stored` is what it amends."""
    texts, environments = bundle.texts(), bundle.environment_names
    template = TEMPLATE if bundle.template is not None else bundle.template_url
    if stored is None:
        if template is None:
            raise InputError("no template was given")
        return load_given(template, texts, environments, parameters)
    if not (texts or template or parameters or bundle.clears):
        return stored

    stored = _making_way(stored, {name: texts.get(name) for name in environments})
    source = load_given(template or stored.template, texts, [], {}, base=stored)
    declared = dig(source.document(source.template)[0], ["parameters"])
    kept = set(declared if isinstance(declared, dict) else ()) - set(bundle.clears)
    stored = _with_only(stored, kept)
    if template:
        stored = replace(stored, moves=(), home="")
    return load_given(template or stored.template, texts, environments, parameters, base=stored)


def _making_way(stored: Source, new: Mapping[str, str | None]) -> Source:
    """An earlier environment of the same name still counts, under another."""
    files, links, names = dict(stored.files), dict(stored.links), {}
    for name in (name for name in stored.environments if new.get(name) not in (None, files[name])):
        other = next(each for at in range(1, len(files) + 2) if (each := f"{name} ({at})") not in files)
        files[other], links[other], names[name] = files.pop(name), links.pop(name, {}), other
    return replace(
        stored,
        files=files,
        links=links,
        environments=tuple(
            names.get(name, name) for name in stored.environments if name in names or name not in new
        ),
        lapsed=tuple(names.get(name, name) for name in stored.lapsed),
        parsed={},
    )


def _with_only(stored: Source, kept: Collection[str]) -> Source:
    """Without the values of any other parameter."""
    files = dict(stored.files)
    for name in stored.environments:
        document = stored.document(name)[0]
        values = dig(document, ["parameters"])
        if isinstance(values, dict) and any(key not in kept for key in values):
            files[name] = _text({**document, "parameters": {k: v for k, v in values.items() if k in kept}})
    parameters = {key: value for key, value in stored.parameters.items() if key in kept}
    return replace(stored, files=files, parameters=parameters, parsed={})
