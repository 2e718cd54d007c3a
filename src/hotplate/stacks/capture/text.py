"""The two files, laid out as a person would."""

import os
import textwrap
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from hotplate.model.errors import OperationError, Refused
from hotplate.model.scrub import printable
from hotplate.model.values import Json
from .template import Template

VERSION = "2018-08-31"  # every Heat since Rocky has it
WIDTH = 110
_ON_ONE_LINE = ("get_resource", "get_param", "get_attr")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        is_call = len(data) == 1 and next(iter(data)) in _ON_ONE_LINE
        return self.represent_mapping("tag:yaml.org,2002:map", data.items(), is_call)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_short = all(isinstance(item, str) for item in data) and len(str(data)) < WIDTH / 2
        return self.represent_sequence("tag:yaml.org,2002:seq", data, is_short)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(dict, _Dumper.represent_dict)
_Dumper.add_representer(list, _Dumper.represent_list)


def _dumped(document: Json) -> str:
    return yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=10**6)


def _comment(text: str) -> str:
    # YAML ends a line at more characters than the line feed.
    return textwrap.fill(
        printable(" ".join(text.split())), WIDTH, initial_indent="# ", subsequent_indent="# "
    )


def template_text(template: Template) -> str:
    sections = [f"heat_template_version: {VERSION}\n"]
    if template.parameters:
        sections.append(_dumped({"parameters": dict(sorted(template.parameters.items()))}))
    resources = []
    for found, definition in template.resources.items():
        remarks = [f"cannot be read: {', '.join(found.unread)}"] * bool(found.unread) + found.notes
        text = "".join(f"{_comment(remark)}\n" for remark in remarks) + _dumped({found.address: definition})
        resources.append(textwrap.indent(text, "  "))
    return "\n".join([*sections, "resources:\n" + "\n".join(resources)])


def imports_text(template: Template) -> str:
    return _dumped({"hotplate": {"imports": {found.address: found.id for found in template.resources}}})


def refuse_existing(*paths: Path) -> None:
    for path in filter(os.path.lexists, paths):
        raise Refused(
            f"{path} exists, and is never overwritten", hint="name another folder, or delete the file"
        )


def write_new(texts: dict[Path, str]) -> None:
    """All of the files, or none."""
    try:
        with ExitStack() as undo:
            for path, text in texts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("x", encoding="utf-8") as file:
                    undo.callback(path.unlink)
                    file.write(text)
            undo.pop_all()
    except OSError as error:
        raise OperationError(f"cannot write to {error.filename or path}: {error.strerror}") from None
