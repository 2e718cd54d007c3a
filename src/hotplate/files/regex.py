"""Matching a regular expression from a file. This imports little, so the confined worker starts quickly."""

import re

FEW_STEPS = 10**6
REPEATED_GROUP = re.compile(r"\)\s*[*+{#]")


def matches(pattern: re.Pattern[str], text: str) -> bool:
    # Not `fullmatch`: Heat takes the first match, and then asks whether it reached the end.
    match = pattern.match(text)
    return match is not None and match.end() == len(text)


def is_surely_quick(pattern: str, length: int) -> bool:
    """Counts the ways to backtrack, erring high."""
    repeats, choices = sum(map(pattern.count, "*+{")), sum(map(pattern.count, "?|"))
    return not REPEATED_GROUP.search(pattern) and (length + 1) ** min(repeats, 99) << choices < FEW_STEPS
