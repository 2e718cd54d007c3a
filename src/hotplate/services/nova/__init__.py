"""Nova's objects."""
