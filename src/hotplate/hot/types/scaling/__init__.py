"""Autoscaling, which few stacks have."""
