"""Properties that may name a local file, such as an image's location, go by the template's own place."""

import os
import re
from functools import partial
from typing import Any
from urllib.parse import urljoin

from hotplate.model.errors import Place
from hotplate.model.expressions import Call, call
from hotplate.model.resource import AnyResource
from hotplate.model.values import Json
from .compiler import Compiler
from .context import Frame
from .source import is_url


def rebased(compiler: Compiler, kind: type[AnyResource], properties: Any, place: Place) -> Any:
    keys = [key for key, field in kind.spellings.items() if field.path]
    if not keys:
        return properties

    def wrapped(key: str, value: Any) -> Call:
        return Call(key, partial(_rebase, compiler.frame), value, place)

    def late(argument: list[Json]) -> Json:
        return {
            key: call(wrapped(key, value), value) if key in keys else value
            for key, value in argument[0].items()
        }

    if isinstance(properties, dict):
        return {
            key: compiler.fold(wrapped(key, value)) if key in keys else value
            for key, value in properties.items()
        }
    return Call("properties", late, [properties], place, inspects=2)


def _rebase(frame: Frame, text: Any) -> Any:
    source = frame.run.source
    if not text or not isinstance(text, str) or is_url(text):
        return text
    file = next(name for name in frame.files if name in source.files)
    if is_url(file):
        if not is_url(url := urljoin(file, text)):
            raise ValueError("a template that was fetched by URL cannot read local files")
        return url
    if os.path.isabs(text) or re.match(r"[A-Za-z][\w+.-]*://", text):
        return text
    # Only what follows "/./" is compared, so a checkout in another folder changes nothing.
    return f"{os.path.abspath(os.path.dirname(os.path.join(source.home, file)))}/./{text}"
