"""LXC containers: profiles and maps, the container type, and what can be done to them. See docs/lxc.md."""
