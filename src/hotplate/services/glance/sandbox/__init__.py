"""Glance."""

from . import data, images, members

__all__ = ["data", "images", "members"]
