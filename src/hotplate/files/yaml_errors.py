"""The parser's complaints, in words that say what to change. They never quote the line: it may be secret."""

import re
import unicodedata

from hotplate.model.errors import Place, Problem

MAX_DEPTH = 100
TOO_DEEP = f"maps and lists are nested deeper than the limit of {MAX_DEPTH} levels"
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
CONFLICT = re.compile(r"^<{7}( |$)", re.MULTILINE)
FENCE = re.compile("^```", re.MULTILINE)
JSON_COMMENT = re.compile(r"^[ \t]*/[/*]", re.MULTILINE)
_ODD = "([\xa0\u1680\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff])"
# Where YAML's own syntax wants a space: in the indentation, after a colon, a comma or a bracket, or at the end.
ODD_SPACE = re.compile(f"^[ -]*{_ODD}|[:,\\[{{] *{_ODD}|{_ODD}(?:#| *$| *[\\]}}])")
HINTS = {
    "mapping values are not allowed": "check the indentation, and put quotes around text that holds ': '",
    "could not find expected ':'": "a key needs a colon and a space after it",
    "cannot start any token": "put quotes around text that starts with %, @ or `",
    "expected key": "check the indentation, and that quotes are closed",
    "expected '-'": "check the indentation",
    "expected ',' or": "a bracket is not closed, or text inside brackets needs quotes",
    "unexpected end of stream": "a quote is not closed",
    "unknown escape": "use single quotes, or double the backslash",
}


def odd_space(line: str, place: Place) -> Problem | None:
    if not (match := ODD_SPACE.search(line)):
        return None
    character = unicodedata.name(match[match.lastindex or 1]).lower()
    hint = "type the spaces again; text that really has one there needs quotes"
    return Problem(f"a {character} is used where YAML needs an ordinary space", place, hint=hint)


def explain(error: Exception, text: str, name: str) -> Problem:
    def at(position: int) -> Place:
        return Place(name, text.count("\n", 0, position) + 1)

    if match := CONFLICT.search(text):
        return Problem("the file has an unresolved merge conflict", at(match.start()), hint="resolve it")
    if match := FENCE.search(text):
        return Problem("the file has a Markdown code fence", at(match.start()), hint="remove the ``` lines")
    if text.lstrip().startswith("{") and (match := JSON_COMMENT.search(text)):
        return Problem("JSON cannot have comments", at(match.start()), hint="remove it, or write YAML")
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        if match := UNPRINTABLE.search(text):
            message = f"the file has the control character U+{ord(match[0]):04X}, which YAML does not allow"
            return Problem(message, at(match.start()), hint="remove it")
        return Problem("the file is not valid YAML", Place(name))

    lines = text.split("\n")
    number = min(mark.line + 1, len(text.rstrip("\n").split("\n")))
    cause = str(getattr(error, "problem", ""))
    line = lines[number - 1]
    if "nesting depth" in cause:  # the parser has a limit of its own, which is higher
        return Problem(TOO_DEEP, Place(name, number))
    if "tab" in cause or re.match(r"[ -]*\t", line) or line[mark.column : mark.column + 1] == "\t":
        return Problem(
            "a tab is used where YAML needs spaces", Place(name, number), hint="indent with spaces"
        )
    earlier = [index for index in range(number - 1) if lines[index].strip()[:1] not in ("", "#")]
    for near in (*earlier[-1:], number - 1):
        if problem := odd_space(lines[near], Place(name, near + 1)):
            return problem

    start = getattr(error, "context_mark", None)
    if start and ("expected ':'" in cause or "end of stream" in cause):
        number = start.line + 1
    elif start and "expected ',' or" in cause and start.line + 1 != number:
        cause += f" to close the bracket on line {start.line + 1}"
    hint = next((hint for words, hint in HINTS.items() if words in cause), None)
    return Problem(f"the file is not valid YAML: {cause}", Place(name, number), hint=hint)
