from contextlib import suppress

import click

from ..groups import root
from ..terminal import Terminal

sandbox_group = root.add_group(
    "sandbox",
    "Empty the built-in stand-in cloud, make it behave as another, or serve it on loopback.",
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


@sandbox_group.add("hotplate sandbox dialect rocky no-cinder", "hotplate sandbox dialect --none")
@click.argument("names", nargs=-1)
@click.option("--none", is_flag=True, help="Go back to a recent and complete cloud.")
def dialect_command(terminal: Terminal, names: tuple[str, ...], none: bool) -> None:
    """Make the sandbox behave as other kinds of cloud. With no names, list them."""
    from contextlib import closing

    from hotplate.sandbox import Sandbox, default_path, dialects

    if names and none:
        raise click.UsageError("give either names or --none")
    with closing(Sandbox(default_path())) as sandbox:
        if names or none:
            sandbox.behave_as(*names)
        else:
            for name, summary in dialects.listing().items():
                terminal.say(f"{name:<20}{summary}")
        spoken = sandbox.dialects
    terminal.say(f"The sandbox behaves as: {', '.join(spoken) or 'a recent and complete cloud'}.")
    if any(dialect.is_policy for dialect in dialects.chosen(spoken)):
        terminal.say("A policy does not bind an administrator, so use --os-cloud sandbox:demo.")
    terminal.summary({"dialects": spoken, "known": list(dialects.known())})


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
