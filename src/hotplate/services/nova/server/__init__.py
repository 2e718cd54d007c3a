"""OS::Nova::Server. `declaration` names its fields, and `lifecycle` puts the other modules to work."""

from .lifecycle import Server

__all__ = ["Server"]
