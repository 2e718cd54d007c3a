"""Keystone."""

from . import directory, tokens

__all__ = ["directory", "tokens"]
