"""Snapshots and backups of volumes, which Heat has no types for."""
