"""The commands. Each module here adds its own to `root`, which imports it only when it has to."""

from ..groups import root
