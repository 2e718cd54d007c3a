"""Cinder."""

from . import actions, limits, snapshots, types, volumes

__all__ = ["actions", "limits", "snapshots", "types", "volumes"]
