"""Nova."""

from . import actions, attachments, boot, flavors, hosts, keypairs, limits, servers

__all__ = ["actions", "attachments", "boot", "flavors", "hosts", "keypairs", "limits", "servers"]
