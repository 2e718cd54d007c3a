"""Problems as a client of the API should read them. It has sent its files as JSON, so their lines mean nothing to it."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache

from hotplate import Change, InputError, Problem, Refused
from hotplate.files import HOT, Map, parse_yaml
from .options import ALLOWING_TAG

MOST_PROBLEMS = 20
# Heat's words, where clients look for them.
HEATS = {
    r"(?:get_param: there is no parameter|the parameter) '(.*)'(?: has no value)?": r"The Parameter (\1) was not provided.",
    r"there is no template version '(.*)'": r"The template version is invalid: \1",
}
FOR_THE_COMMAND = re.compile(r"(?<!\w)--?[a-z]|`hotplate |hotplate: \{|[Aa]pply again|run (this|it) again")


def in_heats_words(problem: Problem) -> str:
    found = ((re.fullmatch(ours, problem.message), theirs) for ours, theirs in HEATS.items())
    return next((match.expand(theirs) for match, theirs in found if match), problem.message)


def path_to(problem: Problem, texts: Mapping[str, str]) -> list[str]:
    """The first few keys that lead to its line, as far as that tells."""
    path: list[str] = []
    line, node = problem.place.line or 0, _parsed(texts.get(problem.place.file or "", ""))
    while len(path) < 4 and isinstance(node, Map):
        before = [key for key, at in node.lines.items() if at <= line and key in node]
        if not before or sum(node.lines[key] == line for key in before) > 1:
            break
        path.append(str(key := max(before, key=node.lines.__getitem__)))
        node = node[key]
    return path


@lru_cache(2)
def _parsed(text: str) -> object:
    try:
        return parse_yaml(text, "", HOT)
    except InputError:
        return None


def explain(problems: Iterable[Problem], texts: Mapping[str, str] = {}) -> str:
    listed = list(problems)
    lines = [_line(problem, texts) for problem in listed[:MOST_PROBLEMS]]
    return "\n".join(lines + [f"and {len(listed) - len(lines)} more"] * (len(listed) > len(lines)))


def _line(problem: Problem, texts: Mapping[str, str]) -> str:
    text, path, file = in_heats_words(problem), path_to(problem, texts), problem.place.file
    if problem.hint and ("operator" in problem.hint or not FOR_THE_COMMAND.search(problem.hint)):
        text += f" ({problem.hint})"
    is_top = not file or file.startswith("(template)")
    if path[:1] == ["resources"] and path[2:3] == ["properties"]:
        return f"Property error: {'' if is_top else file}: {'.'.join(path)}: : {text}"
    address = problem.address and f"resources.{problem.address.replace('/', '.resources.')}"
    where = address or ".".join(path) or (problem.place.line and f"line {problem.place.line}")
    return ": ".join(filter(None, (not is_top and file, where, text)))  # type: ignore[arg-type]


def refuse_losses(changes: Iterable[Change], marked: Container[str] = ()) -> None:
    if losses := [change for change in changes if change.erases_data]:
        hint = f"to agree, give the stack the tag {ALLOWING_TAG}"
        first = Problem("this would erase data, so it was not carried out", hint=hint)
        listed = "; ".join(f"{each.action} {each.address}, and so lose {each.loses}" for each in losses)
        why = (
            f"{each.address} is marked unhealthy, until that is reset"
            for each in losses
            if each.address in marked
        )
        raise Refused([first, Problem(f"it would {listed}"), *map(Problem, why)])
