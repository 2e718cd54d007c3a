import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

import hotplate
from hotplate.model.errors import Problem
from .. import options
from ..groups import root
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate.stacks.inventory import Host


@root.add(
    "hotplate inventory web > hosts.yaml", "hotplate inventory web --format ssh --user ubuntu > web.ssh"
)
@options.stack()
@options.output_format("ansible", "ssh", help="By default, ansible.")
@click.option("--user", metavar="NAME", help="Who to log in as. By default, each server's admin_user.")
def inventory_command(
    terminal: Terminal, stack: "hotplate.Stack", form: str | None, user: str | None
) -> None:
    """Print a stack's servers as an Ansible inventory or an SSH config."""
    usable = []
    for host in stack.hosts():
        host = replace(host, user=user or host.user)
        if host.ip is None:
            terminal.warn(Problem("left out, since it has no IP address", address=host.address))
        elif host.user and not re.fullmatch(r"\w[\w.@-]*", host.user):
            terminal.warn(
                Problem(f"left out, since {host.user!r} is not a user's name", address=host.address)
            )
        else:
            usable.append(host)
    if terminal.as_json:
        terminal.document({"stack": stack.name, "hosts": [vars(host) for host in usable]})
    else:
        terminal.raw("".join(f"{line}\n" for line in (_ssh if form == "ssh" else _ansible)(usable)))


def _ssh(hosts: Sequence["Host"]) -> Iterator[str]:
    for host in hosts:
        yield from (f"Host {host.alias}", f"  HostName {host.ip}", *[f"  User {host.user}"] * bool(host.user))


def _ansible(hosts: Sequence["Host"]) -> Iterator[str]:
    def quoted(text: str | None) -> str:
        """YAML has no surrogate pairs, so only what is not printable is escaped."""
        return "".join(
            c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False)
        )

    yield from ("all:", "  hosts:")
    for host in hosts:
        yield from (f"    {quoted(host.alias)}:", f"      ansible_host: {quoted(host.ip)}")
        yield from [f"      ansible_user: {quoted(host.user)}"] * bool(host.user)
        # Without the tag, Ansible would run whatever template a name or a value holds.
        yield from (
            f"      hotplate_address: !unsafe {quoted(host.address)}",
            f"      openstack_id: !unsafe {quoted(host.id)}",
        )
        yield "      openstack_metadata:" + " {}" * (not host.metadata)
        yield from (f"        {quoted(key)}: !unsafe {quoted(value)}" for key, value in host.metadata.items())
    yield "  children:"
    for group in sorted({group for host in hosts for group in host.groups}):
        yield from (f"    {quoted(group)}:", "      hosts:")
        yield from (f"        {quoted(host.alias)}:" for host in hosts if group in host.groups)
