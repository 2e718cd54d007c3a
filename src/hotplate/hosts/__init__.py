"""Run an argument list here, over SSH, or through Salt."""

from .base import Completed, Host, TimedOut, Unreachable
from .pool import LOCAL, Hosts, check_target
