"""Prints docs/types.md. Run it with `make docs`."""

from collections.abc import Iterator

from hotplate.hot.reference.catalog import TypeInfo, describe_all

INTRODUCTION = """\
# Resource types

Generated from the declarations by `make docs`. `hotplate types TYPE` shows the same in a terminal.

| On change | Meaning |
| --- | --- |
| update | The object changes in place. |
| resize | The object keeps its id and data, but is down for a while. |
| rebuild | The object keeps its id, and its disk is erased. |
| replace | A new object takes its place. |
| refused | Heat has the property, but it cannot be honoured here, so setting it is an error. |

Where a policy or the value itself decides what a change takes, the plan says which applies.
"""


def page() -> str:
    types = describe_all()
    contents = [f"- [{info.name}](#{info.name.replace(':', '').lower()})" for info in types]
    return "\n".join([INTRODUCTION, *contents, *(line for info in types for line in _section(info))]) + "\n"


def _section(info: TypeInfo) -> Iterator[str]:
    yield from ("", f"## {info.name}", "", info.description)
    if info.holds:
        yield from ("", f"An apply that would lose {info.holds} needs `--allow-data-loss`.")
    yield from ("", "```yaml", info.example.rstrip(), "```")
    if info.properties:
        yield from ("", "| Property | Type | On change | Notes |", "| --- | --- | --- | --- |")
        for entry in info.properties:
            yield f"| `{entry.name}` | {entry.type} | {entry.change} | {_cell(entry.notes)} |"
    if info.attributes:
        yield from ("", "| Attribute | Notes |", "| --- | --- |")
        yield from (f"| `{name}` | {_cell(text)} |" for name, text in info.attributes.items())


def _cell(text: str) -> str:
    return text.replace("|", "\\|").replace("<", "&lt;")


if __name__ == "__main__":
    print(page(), end="")
