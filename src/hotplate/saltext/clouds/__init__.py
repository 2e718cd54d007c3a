"""Drivers for salt-cloud."""
