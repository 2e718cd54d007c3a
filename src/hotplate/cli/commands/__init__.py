"""The commands. Each module adds its own to `root`."""

from ..groups import root
from . import (
    capture,
    doctor,
    from_heat,
    inventory,
    looking,
    lxc,
    mending,
    reference,
    salt,
    sandbox,
    snapshots,
    stacks,
)
