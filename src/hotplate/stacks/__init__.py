"""Whole operations, put together from the layers below. `hotplate` re-exports the public part."""
