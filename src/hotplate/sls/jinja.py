"""Jinja as Salt sets it up, remembering which line of which file gave each line of the output."""

import posixpath
import re
from collections.abc import Callable, Iterable
from traceback import walk_tb
from types import TracebackType
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment

from hotplate.files import MAX_FILE_BYTES, read_text
from hotplate.files.confined import MEBIBYTES, OutOfTime
from hotplate.model.errors import HotplateError, InputError, Place, Problem, closest
from hotplate.model.values import Json
from . import helpers
from .helpers import Rendered
from .tree import SlsFile, Tree

_PYTHON_2 = {"iteritems": "items", "itervalues": "values", "iterkeys": "keys", "has_key": "__contains__"}
_compiled: dict[tuple[str, str | None, str | None], Any] = {}


def render(text: str, file: SlsFile, tree: Tree, pillar: Json, grains: Json) -> Rendered | Problem:
    """To be run confined."""
    environment = _Environment(tree, _context(file, pillar, grains))
    environment.files.add(file.path)
    try:
        code = environment.compile(text, file.inside, file.path)
        template = environment.template_class.from_code(environment, code, environment.make_globals(None))
        return _collect(template.generate(), file.path)
    except Exception as error:
        return _explain(error, environment, file.path)


def _context(file: SlsFile, pillar: Json, grains: Json) -> Json:
    folder = "/".join(file.package)
    return {
        "pillar": pillar,
        "grains": grains,
        "salt": helpers.functions(pillar, grains),
        "raise": helpers.fail,
        "saltenv": "base",
        "sls": file.sls,
        "slspath": folder,
        "slsdotpath": folder.replace("/", "."),
        "tplfile": file.inside,
        "tpldir": folder or ".",
        "tpldot": folder.replace("/", "."),
    }


class _Piece(str):
    """Output that knows its origin. In a macro or a filter it turns into plain text, and the caller counts."""

    origin: tuple[str, int]
    is_literal: bool

    def __str__(self) -> str:
        return self


@jinja2.pass_context  # which keeps it from being folded away while compiling
def _piece(context: object, value: Any, file: str, line: int, is_literal: bool) -> _Piece:
    piece = _Piece(value)
    piece.origin, piece.is_literal = (file, line), is_literal
    return piece


def _collect(pieces: Iterable[str], path: str) -> Rendered:
    """A line comes from wherever its first visible character does."""
    kept, size = [], 0
    file, line = path, 1
    origins, settled = [(file, line)], False
    for piece in pieces:
        kept.append(piece)
        file, line = getattr(piece, "origin", (file, line))
        size += len(piece)
        if size > MAX_FILE_BYTES:
            message = f"the rendered file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
            raise InputError(message, place=Place(file, line))
        step = getattr(piece, "is_literal", False)
        for number, part in enumerate(piece.split("\n")):
            if number:
                line += step
                origins.append(origins[-1] if origins[-1] == (file, line) else (file, line))
                settled = False
            elif not settled:
                origins[-1] = (file, line)
            settled = settled or bool(part.strip())
    return "".join(kept), origins


class _Undefined(jinja2.StrictUndefined):
    """Printing a list or a map would otherwise turn one inside it into the word Undefined."""

    __repr__ = jinja2.StrictUndefined.__str__


class _DataTags(Extension):
    """`{% load_yaml as x %}...{% endload %}`, `{% import_yaml "f" as x %}`, and the same for JSON and text."""

    tags = {f"{verb}_{kind}" for verb in ("load", "import") for kind in ("yaml", "json", "text")}

    def parse(self, parser: Parser) -> nodes.Node:
        token = next(parser.stream)
        verb, _, kind = token.value.partition("_")
        source = parser.parse_expression() if verb == "import" else None
        parser.stream.expect("name:as")
        target = parser.parse_assign_target(name_only=True)
        if source is None:
            body = parser.parse_statements(("name:endload",), drop_needle=True)
        else:
            parser.parse_import_context(nodes.Include(), True)
            body = [nodes.Include(source, True, False, lineno=token.lineno)]
        load = nodes.Filter(None, f"load_{kind}", [], [], None, None, lineno=token.lineno)
        return nodes.AssignBlock(target, load, body, lineno=token.lineno)


class _Environment(SandboxedEnvironment):
    def __init__(self, tree: Tree, context: Json) -> None:
        super().__init__(
            undefined=_Undefined,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", _DataTags],
            loader=jinja2.FunctionLoader(self._read),
            keep_trailing_newline=True,
            optimized=False,
        )
        self._tree = tree
        self.files: set[str] = set()
        self.globals.update(context)
        self.filters.update(helpers.FILTERS, _piece=_piece)

    def _read(self, name: str) -> tuple[str, str, Callable[[], bool]] | None:
        if path := self._tree.find(name):
            self.files.add(path)
            return read_text(path), path, lambda: True
        return None

    def compile(
        self, source: Any, name: str | None = None, filename: str | None = None, *more: Any, **options: Any
    ) -> Any:
        """Every formula imports the same macros, and compiling takes longer than rendering."""
        if (source, name, filename) not in _compiled:
            _compiled[source, name, filename] = super().compile(source, name, filename, *more, **options)
        return _compiled[source, name, filename]

    def join_path(self, template: str, parent: str) -> str:
        if template.startswith(("./", "../")):
            return posixpath.normpath(posixpath.join(posixpath.dirname(parent), template))
        return template

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        template = super()._parse(source, name, filename)
        for output in template.find_all(nodes.Output):
            for at, node in enumerate(output.nodes):
                facts = map(nodes.Const, (filename, node.lineno, isinstance(node, nodes.TemplateData)))
                output.nodes[at] = nodes.Filter(
                    node, "_piece", list(facts), [], None, None, lineno=node.lineno
                )
        return template.set_environment(self)  # type: ignore[return-value]

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict) and attribute in _PYTHON_2:
            return getattr(obj, _PYTHON_2[attribute])
        return super().getattr(obj, attribute)


def _explain(error: Exception, environment: _Environment, path: str) -> Problem:
    place, hint = _innermost(error.__traceback__, environment.files) or Place(path, 1), None
    if isinstance(error, HotplateError):
        return error.problems[0].at(place)
    if isinstance(error, jinja2.TemplateSyntaxError):
        place, message = Place(error.filename or path, error.lineno), f"Jinja: {error.message}"
        if missing := re.match("No filter named '(.*)'", error.message or ""):
            hint = closest(missing[1], environment.filters) or helpers.SECOND_WAY
    elif isinstance(error, jinja2.TemplateNotFound):
        message, hint = f"no file root has the file '{error.name}'", "name its folder with --file-root"
    elif isinstance(error, jinja2.UndefinedError):
        message, hint = f"Jinja: {error}", "check the spelling, or give the pillar that has it with --pillar"
        if missing := re.fullmatch("'(.*)' is undefined", str(error)):
            hint = closest(missing[1], environment.globals) or "set it first, or test it with `is defined`"
    elif isinstance(error, OutOfTime):
        message = helpers.TOO_SLOW
    elif isinstance(error, MemoryError):
        message = f"rendering takes more than the limit of {MEBIBYTES} MiB of memory"
    elif isinstance(error, RecursionError):
        message = "Jinja is nested beyond the limit, or a macro or an import leads back to itself"
    else:
        message = f"Jinja: {error}"[:2000]
    return Problem(message, place, hint=hint)


def _innermost(trace: TracebackType | None, files: set[str]) -> Place | None:
    """Jinja rewrites a traceback so that it has the templates' own names and lines."""
    places = [Place(frame.f_code.co_filename, line) for frame, line in walk_tb(trace)]
    return next((place for place in reversed(places) if place.file in files), None)
