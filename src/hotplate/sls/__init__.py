"""SLS, pillar and salt-cloud files to a graph. See docs/salt.md."""
