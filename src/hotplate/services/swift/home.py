"""Which endpoint a container or an object was made at. A project can have two object stores, and each denies the other's."""

from hotplate.cloud import Cloud
from hotplate.model.errors import Refused
from hotplate.model.values import Json
from . import SWIFT
from .headers import head

MADE_AT = "swift endpoint"  # in a memo


def note(cloud: Cloud, memo: Json) -> None:
    memo[MADE_AT] = SWIFT.on(cloud).root


def settle(cloud: Cloud, memo: Json, what: str, *, is_here: bool) -> None:
    """An endpoint that has it has merely moved. Only its own can say that it is gone."""
    if is_here:
        note(cloud, memo)
    elif memo.get(MADE_AT, here := SWIFT.on(cloud).root) != here:
        raise Refused(
            f"{what} was made at {memo[MADE_AT]}, and is not at {here}, which is in use now",
            hint="name the first with object_store_endpoint_override in clouds.yaml; "
            "or if it is gone for good, drop the record with `hotplate forget`",
        )


async def confirm(cloud: Cloud, memo: Json, container: str) -> None:
    """Costs a request only if the endpoint has changed."""
    if MADE_AT in memo and memo[MADE_AT] != SWIFT.on(cloud).root:
        settle(cloud, memo, f"container '{container}'", is_here=await head(cloud, container) is not None)
