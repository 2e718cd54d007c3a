"""Glance's objects."""
