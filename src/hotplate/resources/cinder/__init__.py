"""Cinder's objects."""
