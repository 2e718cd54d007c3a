"""Every state, by its name in an SLS file. `api` adds those of `heat`, which need a whole stack."""

from . import cinderv3, controller, glance, keystonev3, nova
from .base import STATES, State

__all__ = ["STATES", "State", "cinderv3", "controller", "glance", "keystonev3", "nova"]
