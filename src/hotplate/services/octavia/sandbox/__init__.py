"""Octavia."""

from . import balancers, parts

__all__ = ["balancers", "parts"]
