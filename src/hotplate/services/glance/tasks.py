"""Importing through Glance's old tasks API, which makes the image itself. It is for administrators."""

import asyncio

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.rest import Rest
from hotplate.model.values import Json
from . import GLANCE
from .source import Location

TASKS = Rest(GLANCE, "tasks", is_wrapped=False)
UNDER_WAY = ("pending", "processing")


async def start(cloud: Cloud, location: Location, source_format: str, image: Json) -> str:
    """Gives the task's id. A task shows before its image does, so one that is under way is joined."""
    listed = await asyncio.gather(*(TASKS.list(cloud, {"type": "import", "status": s}) for s in UNDER_WAY))
    own = [task["id"] for tasks in listed for task in tasks if task["owner"] == cloud.project_id]
    for task in await asyncio.gather(*(TASKS.get(cloud, task_id) for task_id in own)):
        given = (task and task["input"]) or {}
        if task and given.get("image_properties", {}).get("name") == image["name"]:
            return str(task["id"])
    given = {"import_from": location.url, "import_from_format": source_format, "image_properties": image}
    return str((await TASKS.post(cloud, {"type": "import", "input": given}))["id"])


def has_ended(task: Json) -> bool:
    return task["status"] not in UNDER_WAY


def is_closed(error: ApiError) -> bool:
    """Whether the refusal means that this user, or this cloud, has no tasks API."""
    return error.status in (403, 404, 405, 501)
