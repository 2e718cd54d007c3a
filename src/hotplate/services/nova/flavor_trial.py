"""A flavor cannot be renamed, so its replacement is first made under another name, to see that Nova takes it.

The trial is private. Its description has the inputs, so that a run with no state can carry on after a kill.
"""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.model.errors import HotplateError
from hotplate.model.fields import Effect
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import NOVA

TRIAL = "trial"  # in the old flavor's memo: the trial's `id`, and its `description` if it was found by name
SUFFIX = " (hotplate trial)"


def _name(name: str) -> str:
    return name[: 255 - len(SUFFIX)] + SUFFIX


def among(listed: Sequence[Json], name: str) -> Json | None:
    named = (body for body in listed if body["name"] == _name(name))
    return next((body for body in named if (body.get("description") or "").startswith('{"')), None)


def stands_in(live: Remote) -> bool:
    """Whether the old flavor is gone, and the trial was found in its place."""
    return bool(live.memo.get(TRIAL, {}).get("id") == live.id)


def noted_inputs(live: Remote) -> Json:
    inputs: Json = json.loads(live.memo[TRIAL].get("description", "{}"))
    return inputs


async def make(flavor: Any, old: Remote) -> None:
    await remove(old)
    old.memo[TRIAL] = {"id": str(uuid.uuid4())}
    await old.save()
    own = {"name": _name(old.found["name"]), "flavorid": old.memo[TRIAL]["id"], "is_public": False}
    trial = type(flavor)({**flavor.raw, **own, "description": json.dumps({} if old.marker else flavor.raw)})
    live = Remote(trial, old.target)
    try:
        await trial.create(live)
        await _add_the_rest(live, flavor.raw)
    except HotplateError:
        await remove(old)
        await old.save()
        raise


async def finish(live: Remote) -> None:
    """For a flavor that has a trial beside it: either the old one still, or a new one that may lack the rest."""
    flavor, inputs = live.resource, noted_inputs(live)
    fixed = [
        field for name, field in flavor.fields.items() if field.effect is Effect.REPLACE and name in inputs
    ]
    if fixed and all((flavor.read_field(field, live) or 0) == (inputs[field.name] or 0) for field in fixed):
        await flavor.read_more(live)
        await _add_the_rest(live, inputs)
    await remove(live)


async def _add_the_rest(live: Remote, inputs: Json) -> None:
    flavor = live.resource
    await flavor.set_extra_specs(live, Diff("extra_specs", {}, inputs.get("extra_specs") or {}))
    await flavor.set_tenants(live, Diff("tenants", flavor.allowed(live), inputs.get("tenants") or []))


async def remove(live: Remote) -> None:
    if TRIAL in live.memo:
        await NOVA.on(live.cloud).delete("flavors", live.memo[TRIAL]["id"])
        del live.memo[TRIAL]
