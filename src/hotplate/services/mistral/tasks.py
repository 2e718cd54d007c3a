"""A workflow's tasks: as a template gives them, and as Mistral's language has them."""

import re
from collections.abc import Iterator
from typing import Any

from hotplate.model.coerce import Complaint
from hotplate.model.errors import closest
from hotplate.model.fields import Shape, option
from hotplate.model.values import Json, Path
from . import WORKFLOW

COMMANDS = ("noop", "fail", "succeed", "pause")
LINKS = ("on_success", "on_error", "on_complete", "requires")


class Policies(Shape):
    retry: dict[str, Any] = option(doc="How it is repeated after an error: `count`, `delay` and conditions.")
    wait_before: int | None = option(min=0, doc="In seconds.")
    wait_after: int | None = option(min=0, doc="In seconds.")
    pause_before: bool | None = option(doc="Put the workflow on hold before it.")
    timeout: int | None = option(min=0, doc="In seconds.")
    concurrency: int | None = option(min=0, doc="How many of its items are worked on at once.")


class TaskDefaults(Policies):
    on_success: list[Any] = option(doc="The tasks that follow: each a name, or a name with a condition.")
    on_error: list[Any] = option()
    on_complete: list[Any] = option()
    requires: list[Any] = option(doc="In a reverse workflow, the tasks that come before it.")


class Task(TaskDefaults):
    name: str = option(required=True, min=1, max=255)
    description: str | None = option()
    action: str | None = option(unless="workflow", excludes="workflow", doc="Such as `std.echo output=1`.")
    workflow: str | None = option(refers=WORKFLOW)
    input: dict[str, Any] = option()
    publish: dict[str, Any] = option(doc="Variables for later tasks.")
    with_items: str | None = option(doc="Such as `vm in <% $.vms %>`.")
    keep_result: bool | None = option()
    target: str | None = option(doc="The executor that runs it.")
    join: str | None = option(doc="How many of the tasks that lead to it must end: a number, or `all`.")
    policies: Policies | None = option(doc="The old place for these six properties.")


def to_language(values: Json) -> Json:
    """Mistral refuses an empty value, and a number in a string."""
    merged = {**values, **values.get("policies", {})}
    if str(merged.get("join")).isdecimal():
        merged["join"] = int(merged["join"])
    return {
        key.replace("_", "-"): value
        for key, value in merged.items()
        if key not in ("name", "policies") and value not in (None, "", [], {})
    }


def from_language(written: Json) -> Json:
    values = {key.replace("-", "_"): value for key, value in written.items()}
    values |= {key: [values[key]] for key in LINKS if isinstance(values.get(key), str)}
    return values | ({"join": str(values["join"])} if "join" in values else {})


def by_name(tasks: list[Json]) -> Json:
    return {task["name"]: to_language(task) for task in tasks}


def faults(tasks: list[Task], defaults: TaskDefaults | None, is_direct: bool) -> Iterator[Complaint]:
    names = [task.name for task in tasks]
    for at, task in enumerate(tasks):
        path, policies = ("tasks", at), task.raw.get("policies", {})
        if task.name in names[:at]:
            yield Complaint((*path, "name"), f"an earlier task is named '{task.name}' too")
        for key in sorted(policies.keys() & task.raw.keys()):
            yield Complaint((*path, key), "is given under 'policies' too")
        if "concurrency" in to_language(task.raw) and not task.with_items:
            yield Complaint(path, "'concurrency' needs 'with_items'")
        if is_direct and task.requires:
            yield Complaint((*path, "requires"), "is only for a workflow of type reverse")
        yield from _loose_ends(task, path, names)
    if defaults:
        yield from _loose_ends(defaults, ("task_defaults",), names)


def _loose_ends(task: TaskDefaults, path: Path, names: list[str]) -> Iterator[Complaint]:
    for key in LINKS:
        for at, link in enumerate(task.raw.get(key, ())):
            text = next(iter(link), "") if isinstance(link, dict) else link
            is_plain_name = isinstance(text, str) and re.fullmatch(r"[\w-]+", text)
            if is_plain_name and text not in (*names, *COMMANDS):
                yield Complaint((*path, key, at), f"there is no task '{text}'", closest(text, names))
