"""Results, laid out as Salt's `highstate` and `nested` outputters do, or for a pull request."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .plan_markdown import fenced
from .terminal import Line

RULE = "----------"
_SUM = re.compile(r"\b([0-9a-f]{12})[0-9a-f]{52,}\b")  # SHA-256 and longer


def nested(value: Any, indent: int = 0) -> Iterator[str]:
    margin = " " * indent
    if isinstance(value, dict):
        yield margin + RULE
        for key in sorted(value, key=str):
            yield f"{margin}{' '.join(str(key).splitlines())}:"
            yield from nested(value[key], indent + 4)
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list):
                yield f"{margin}|_"
                yield from nested(item, indent + 2)
            else:
                for number, line in enumerate(nested(item)):
                    yield f"{margin}{'  ' if number else '- '}{line}"
    else:
        yield from (margin + line for line in str(value).split("\n"))


def _style(result: Mapping[str, Any]) -> str:
    if result["result"] is not True:
        return "yellow" if result["result"] is None else "red"
    return "cyan" if result["changes"] else "green"


def _state(tag: str, result: Mapping[str, Any]) -> Iterator[str]:
    rows = {"ID": result["__id__"], "Function": f"{tag.partition('_|-')[0]}.{tag.rpartition('_|-')[2]}"}
    if result["name"] != result["__id__"]:
        rows["Name"] = result["name"]
    rows |= {"Result": result["result"], "Comment": result["comment"], "Duration": f"{result['duration']} ms"}
    yield RULE
    for label, text in rows.items():
        for number, line in enumerate(str(text).split("\n")):
            yield f"{'' if number else label + ':':>13} {line}"
    yield f"{'Changes:':>13}"
    if result["changes"]:
        yield from nested(result["changes"], 14)


def highstate(results: Mapping[str, Mapping[str, Any]], seconds: float) -> Iterator[Line]:
    verdicts = Counter(result["result"] for result in results.values())
    colour = "red" if verdicts[False] else "green"
    yield [("local:", colour)]
    for tag, result in results.items():
        yield from ([(line, _style(result))] for line in _state(tag, result))
    # Salt calls a pending state "unchanged".
    counts = {
        "unchanged": verdicts[None],
        "changed": sum(bool(result["changes"]) for result in results.values()),
    }
    detail = ", ".join(f"{word}={count}" for word, count in counts.items() if count)
    yield []
    yield [("Summary for local", "cyan")]
    yield [("------------", "cyan")]
    yield [(f"Succeeded: {len(results) - verdicts[False]}", "green"), f" ({detail})" if detail else ""]
    yield [(f"Failed:    {verdicts[False]}", "red" if verdicts[False] else "cyan")]
    yield [("------------", "cyan")]
    yield [(f"Total states run: {len(results):>5}", "cyan")]
    yield [(f"Total run time: {seconds:>7.3f} s", "cyan")]


def markdown(results: Mapping[str, Mapping[str, Any]]) -> str:
    """Only the states that have something to tell. Users' text appears only inside a fence."""
    words = {False: "failed", None: "to change"}
    verdicts = [
        words.get(result["result"], "changed" if result["changes"] else "unchanged")
        for result in results.values()
    ]
    summary = ", ".join(f"{count} {word}" for word, count in sorted(Counter(verdicts).items()))
    lines = [
        line
        for result, verdict in zip(results.values(), verdicts, strict=True)
        if verdict != "unchanged" or "\n" in result["comment"]  # which is a warning
        for line in _as_diff(result)
    ]
    return f"### Salt states: {summary}\n" + (f"\n{fenced(lines)}\n" if lines else "")


def _as_diff(result: Mapping[str, Any]) -> Iterator[str]:
    """Diff highlighting goes by the first column."""
    changes, mark = result["changes"], "!" if result["changes"] or not result["result"] else " "
    if changes.keys() == {"old", "new"} and None in changes.values():
        changes, mark = changes["new"] or changes["old"] or {}, "+" if changes["old"] is None else "-"
    first, *rest = f"{result['__id__']}: {'FAILED: ' * (result['result'] is False)}{result['comment']}".split(
        "\n"
    )
    yield f"{'x' if result['result'] is False else mark} {first}"
    yield from (f"      {line}" for line in rest)
    for key, value in changes.items():
        sides = (
            [value["old"], value["new"]]
            if isinstance(value, dict) and value.keys() == {"old", "new"}
            else [value]
        )
        texts = [*map(_in_words, sides)]
        short = [_SUM.sub(r"\1...", text) for text in texts]
        texts = short if len(set(short)) == len(set(texts)) else texts
        if len(sides) == 2 and any(isinstance(side, dict) for side in sides):
            yield from (f"      {key}:", f"        from {texts[0]}", f"        to   {texts[1]}")
        else:
            yield f"      {key}: {' -> '.join(texts)}"


def _in_words(value: Any, brackets: bool = False) -> str:
    if value in (None, [], {}):
        return "(none)"
    if isinstance(value, dict):
        text = ", ".join(
            f"{json.dumps(key, ensure_ascii=False)[1:-1]}: {_in_words(item, True)}"
            for key, item in value.items()
        )
    elif isinstance(value, list):
        text = ", ".join(_in_words(item, True) for item in value)
    else:
        return json.dumps(value, ensure_ascii=False)
    return f"({text})" if brackets else text


def unmanaged_markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = ["  " + "  ".join(row).replace("\n", " ") for row in rows]
    return f"### Unmanaged objects: {len(rows)}\n" + (f"\n{fenced(lines)}\n" if lines else "")
