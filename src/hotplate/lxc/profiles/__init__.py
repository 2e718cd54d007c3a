"""salt-cloud's providers, profiles and maps, as a graph of containers."""
