"""Every state, by its name in an SLS file."""

from . import cinderv3, controller, glance, heat, keystonev3, nova
from .base import STATES, State
