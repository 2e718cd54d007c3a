"""LXC containers, known by name. `container` is the type, and `site` is what it does on a host."""
