"""Filters, order and pages of a list, as its query asks."""

from collections.abc import Mapping
from urllib.parse import urlencode

from ..web.calls import Call, Json, Refusal, missing

Columns = Mapping[str, str]  # for each name in a query, the key of a row


def filtered(call: Call, rows: list[Json], columns: Columns) -> list[Json]:
    for name, key in columns.items():
        if wanted := call.query.getlist(name):
            rows = [row for row in rows if row[key] in wanted]
    return rows


def paged(call: Call, rows: list[Json], columns: Columns, usual: str) -> list[Json]:
    """`rows` are oldest first, and `usual` is the direction that they go in if the query names none."""
    direction = call.query.get("sort_dir") or usual
    keys = [key for given in call.query.getlist("sort_keys") for key in given.split(",") if key]
    if direction not in ("asc", "desc"):
        raise Refusal(400, "sort_dir must be asc or desc")
    if unknown := set(keys) - columns.keys():
        raise Refusal(400, f"it cannot be sorted by {min(unknown)}, only by {', '.join(columns)}")
    rows = sorted(rows, key=lambda row: [row[columns[key]] or "" for key in keys])
    rows = rows[::-1] if direction == "desc" else rows
    if marker := call.query.get("marker"):
        ids = [row["id"] for row in rows]
        if marker not in ids:
            raise missing("marker", marker)
        rows = rows[ids.index(marker) + 1 :]
    return rows[: call.number("limit")]


def next_links(call: Call, url: str, page: list[Json]) -> Json:
    if not page or len(page) != call.number("limit"):
        return {}
    query = [*(pair for pair in call.query.multi_items() if pair[0] != "marker"), ("marker", page[-1]["id"])]
    return {"links": [{"rel": "next", "href": f"{url}?{urlencode(query)}"}]}


def public(row: Json) -> Json:
    """Keys that start with _ are only for filters."""
    return {key: value for key, value in row.items() if not key.startswith("_")}
