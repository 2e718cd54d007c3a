"""Neutron's objects."""
