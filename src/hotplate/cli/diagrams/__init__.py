"""Drawings of a stack."""
