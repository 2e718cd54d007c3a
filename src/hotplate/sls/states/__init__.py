"""Every state, by its name in an SLS file."""

from . import cinderv3, controller, glance, heat, keystone_catalog, keystonev3, neutronv2, nova, quotas
from .base import STATES, State
