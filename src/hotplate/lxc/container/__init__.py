"""LXC containers, known by name. `lifecycle` has the type, and `host` the commands that it runs."""
