"""Heat's v1 API. Each module adds its routes to the table."""

from . import (
    alarms,
    catalogue,
    changes,
    events,
    inputs,
    redirects,
    resources,
    signals,
    snapshots,
    software,
    stacks,
    status,
    validation,
)
