"""A service that the product does not have."""
