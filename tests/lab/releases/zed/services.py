"""How Zed's APIs start. Those that depend on eventlet run in servers of their own, which keep no access log."""

from kit.places import api, tool

FACTORIES = {
    "keystone": "keystone.server.wsgi:initialize_public_application",
    "placement": "placement.wsgi:init_application",
    "octavia": "octavia.api.app:setup_app",
}
SERVICES = {
    **{name: api(name, factory=factory) for name, factory in FACTORIES.items()},
    **{name: tool(f"{name}-api") for name in ("glance", "nova", "cinder", "heat")},
    "neutron": tool("neutron-server"),
}
