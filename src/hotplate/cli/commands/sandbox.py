from contextlib import suppress

import click

from ..groups import root
from ..terminal import Terminal

sandbox_group = root.add_group(
    "sandbox",
    "Empty the built-in stand-in cloud, or serve it on loopback.",
    "hotplate sandbox reset",
    "hotplate sandbox serve > clouds.yaml",
)


@sandbox_group.add("hotplate sandbox reset")
def reset_command(terminal: Terminal) -> None:
    """Empty the sandbox. Its stacks are gone too, and no real cloud is touched."""
    from hotplate.sandbox import Sandbox, default_path

    sandbox = Sandbox(default_path())
    sandbox.reset()
    sandbox.close()
    terminal.say(f"The sandbox in {sandbox.path} is as new.")
    terminal.summary({"sandbox": str(sandbox.path)})


@sandbox_group.add("hotplate sandbox serve > clouds.yaml &", "openstack --os-cloud sandbox server list")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, any that is free."
)
def serve_command(terminal: Terminal, port: int) -> None:
    """Put the sandbox on 127.0.0.1 until Ctrl-C, and print a clouds.yaml for it."""
    import signal

    import yaml

    from hotplate.sandbox import Sandbox, default_path
    from hotplate.sandbox.server import Server

    sandbox = Sandbox(default_path())
    with Server(sandbox.store, port) as server, suppress(KeyboardInterrupt):
        # This is how it ends, with nothing in flight to record.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        names = {"sandbox": "admin", "sandbox-demo": "demo"}
        clouds = {"clouds": {name: sandbox.settings(user, server.origin) for name, user in names.items()}}
        if terminal.as_json:
            terminal.document(clouds)
        else:
            terminal.raw(yaml.safe_dump(clouds, sort_keys=False))
        terminal.aside(f"Serving the sandbox on {server.origin}. Ctrl-C stops it.")
        server.serve_forever()
