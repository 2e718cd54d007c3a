"""What Salt offers a template: `salt[...]` functions and filters. None of them reaches a cloud or a file."""

import base64
import copy
import json
import re
import socket
import uuid
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, NoReturn

from hotplate.files import SALT, merge, parse_yaml, plain
from hotplate.files.confined import SECONDS
from hotplate.model.errors import InputError, closest
from hotplate.model.values import Json
from .data import traverse

SECOND_WAY = "run this file in real Salt, with Hotplate installed as its extension (see docs/salt.md)"
TOO_SLOW = f"rendering takes longer than the limit of {SECONDS:g} s of processor time"
UUID_NAMESPACE = uuid.UUID("91633EBF-1C86-5E33-935A-28061F4B480E")  # Salt's, so that the ids agree
Rendered = tuple[str, list[tuple[str, int]]]  # the text, and the origin of each of its lines
_MISSING: Any = object()
_merge = merge  # Salt's functions have an argument of that name


class Functions:
    """Both `salt['pillar.get']` and `salt.pillar.get`."""

    def __init__(self, table: dict[str, Callable[..., Any]], module: str = "") -> None:
        self._table, self._module = table, module

    def __contains__(self, name: object) -> bool:
        return name in self._table

    def __getitem__(self, name: str) -> Any:
        name = f"{self._module}{name}"
        if "." not in name:
            return Functions(self._table, f"{name}.")

        def unavailable(*args: Any, **kwargs: Any) -> NoReturn:
            hint = closest(name, self._table) or SECOND_WAY
            raise InputError(f"salt['{name}'] is not available without Salt", hint=hint)

        return self._table.get(name, unavailable)


def functions(pillar: Json, grains: Json) -> Functions:
    def getter(*sources: Json) -> Callable[..., Any]:
        def get(key: Any, default: Any = "", merge: bool = False, delimiter: str = ":") -> Any:
            found = (traverse(source, key, _MISSING, delimiter) for source in sources)
            value = next((value for value in found if value is not _MISSING), default)
            return _merge(default, value) if merge else value

        return get

    def chooser(source: Json, usual: str | None) -> Callable[..., Any]:
        def filter_by(
            lookup_dict: Json,
            grain: str | None = usual,
            merge: Any = None,
            default: str = "default",
            base: str | None = None,
            pillar: str | None = None,
        ) -> Any:
            value = traverse(source, pillar or grain, [])
            words = value if isinstance(value, list) else [value]
            keys = (key for word in words for key in lookup_dict if fnmatchcase(str(word), str(key)))
            chosen = lookup_dict.get(next(keys, default))
            if base in lookup_dict:
                chosen = lookup_dict[base] if chosen is None else _merge(lookup_dict[base], chosen)
            if merge and not isinstance(merge, dict):
                raise InputError("the `merge` of filter_by must be a map")
            return _merge(chosen, copy.deepcopy(merge)) if merge else chosen

        return filter_by

    def merge_in_place(dest: Json, src: Json) -> Json:
        dest.update(_merge(dest, src))
        return dest

    return Functions(
        {
            "pillar.get": getter(pillar),
            "pillar.items": lambda: pillar,
            "pillar.filter_by": chooser(pillar, None),
            "grains.get": getter(grains),
            "grains.items": lambda: grains,
            "grains.filter_by": chooser(grains, "os_family"),
            "config.get": getter(grains, pillar),
            "defaults.merge": merge_in_place,
            "slsutil.merge": _merge,
            "network.get_hostname": socket.gethostname,
        }
    )


def fail(message: object) -> NoReturn:
    raise InputError(str(message))


def _refuse_to_write(value: Any) -> NoReturn:
    str(value)  # an undefined name says what it is
    raise InputError(f"a {type(value).__name__} cannot be written as data")


def _json(value: Any, sort_keys: bool = True, indent: int | None = None) -> str:
    """YAML has to read it back, which takes escapes for other characters than JSON does."""
    text = json.dumps(value, sort_keys=sort_keys, indent=indent, ensure_ascii=False, default=_refuse_to_write)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _yaml(value: Any, flow_style: bool = True) -> str:
    import yaml

    json.dumps(value, default=_refuse_to_write)
    text: str = yaml.safe_dump(plain(value), default_flow_style=flow_style, allow_unicode=True, width=2**30)
    return text.removesuffix("...\n").strip()


def _load_yaml(text: Any) -> Any:
    try:
        return plain(parse_yaml(str(text), "", SALT))
    except InputError as error:
        problem = error.problems[0]
        message = f"in line {problem.place.line} of the YAML that is loaded here: {problem.message}"
        raise InputError(message, hint=problem.hint) from None


def _to_bool(value: Any) -> bool:
    return value.lower() in ("yes", "1", "true") if isinstance(value, str) else bool(value)


def _unique(items: Any) -> list[Any]:
    items = list(items)
    return [item for at, item in enumerate(items) if items.index(item) == at]


def _regex_replace(
    text: str, pattern: str, new: str, ignorecase: bool = False, multiline: bool = False
) -> str:
    return re.sub(pattern, new, text, flags=re.IGNORECASE * ignorecase | re.MULTILINE * multiline)


FILTERS: dict[str, Callable[..., Any]] = {
    "json": _json,
    "tojson": _json,
    "yaml": _yaml,
    "yaml_encode": _json,
    "yaml_dquote": lambda text: _json(str(text)),
    "yaml_squote": lambda text: "'" + str(text).replace("'", "''") + "'",
    "load_yaml": _load_yaml,
    "load_json": lambda text: json.loads(str(text)),
    "load_text": str,
    "uuid": lambda text: str(uuid.uuid5(UUID_NAMESPACE, str(text))),
    "to_bool": _to_bool,
    "traverse": traverse,
    "unique": _unique,
    "regex_replace": _regex_replace,
    "base64_encode": lambda text: base64.b64encode(str(text).encode()).decode(),
    "base64_decode": lambda text: base64.b64decode(str(text)).decode(),
}
