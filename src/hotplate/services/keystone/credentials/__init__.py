"""Credentials for programs, which Heat has no types for."""
