"""Times at which an object expires, as templates write them."""

from datetime import datetime, timezone
from typing import Any

from hotplate.model.errors import InputError


def moment(text: str) -> datetime | None:
    """To the second, as the services keep it. Raises ValueError."""
    from dateutil.parser import isoparse

    if not text:
        return None
    parsed = isoparse(text.strip()).replace(microsecond=0)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=timezone.utc)


def has_passed(expiration: Any) -> bool:
    end = moment(expiration) if isinstance(expiration, str) else None
    return end is not None and end <= datetime.now(timezone.utc)


def refuse_if_past(expiration: Any, field: str = "expiration") -> None:
    if has_passed(expiration):
        raise InputError(f"{field}: {expiration} has passed", hint="give a later time, or none")
