import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hotplate.model.errors import InputError, OperationError, Problem, closest
from hotplate.model.plan import Action
from .. import options, plan_view
from ..groups import root
from ..review import Review, show_plan, show_values
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate.lxc.changes import Changes
    from hotplate.lxc.fleet import Fleet
    from hotplate.model.results import Result

T = TypeVar("T")
names = click.argument("names", metavar="NAME...", nargs=-1, required=True)
test = options.flag("--test", help="Only show what would be done.")
# A command that changes nothing is its own preview.
harmless_test = options.flag("--test", expose_value=False, help="Changes nothing here.")
hosts = options.together(
    options.file(
        "-c",
        "--config-dir",
        metavar="DIR",
        help="Holds cloud.providers and cloud.profiles. [default: /etc/salt]",
    ),
    options.at_once(help="The most commands at once on a host."),
)


lxc_group = root.add_group(
    "lxc",
    "Manage LXC containers from salt-cloud's profiles.",
    "hotplate lxc create web1 web2 --profile web",
    "hotplate lxc list",
)


def _with_fleet(work: "Callable[[Fleet], Awaitable[T]]", config_dir: str | None, parallel: int | None) -> T:
    from hotplate.lxc.fleet import with_fleet
    from hotplate.lxc.profiles.catalog import Catalog

    return with_fleet(Catalog.load(config_dir), work, parallel=parallel)


def _change(
    terminal: Terminal,
    work: "Callable[[Changes], Awaitable[Result]]",
    yes: bool,
    test: bool,
    asks_about: Action | None = None,
    **where: Any,
) -> None:
    from hotplate.lxc.changes import Changes

    with Review(terminal, yes, asks_about) as review:

        def operation(**callbacks: Any) -> "Result":
            return _with_fleet(
                lambda fleet: work(Changes(fleet, test, on_event=review.progress.show, **callbacks)), **where
            )

        if not test:
            review.carry_out(operation)
            return

        def show(plan: Any) -> None:
            terminal.on_failure = plan.to_json()
            show_plan(terminal, plan)

        terminal.on_failure = {"changes": []}
        operation(on_plan=show)
        terminal.summary(terminal.on_failure)


@lxc_group.add("hotplate lxc create web1 web2 --profile web")
@names
@click.option("-p", "--profile", required=True, metavar="NAME", help="From cloud.profiles.")
@options.flag("-y", "--yes", help="Restart those that need it, without being asked.")
@options.together(test, hosts)
def create_command(terminal: Terminal, names: tuple[str, ...], profile: str, **rest: Any) -> None:
    """Make containers, or bring them in line with their profile."""
    from hotplate.lxc.fleet import check_names

    def work(changes: "Changes") -> "Awaitable[Result]":
        return changes.create([changes.fleet.catalog.request(name, profile) for name in dict.fromkeys(names)])

    check_names(names)
    _change(terminal, work, asks_about=Action.RESIZE, **rest)


@lxc_group.add("hotplate lxc apply --map site.map")
@options.file("-m", "--map", "map_file", required=True, help="A salt-cloud map.")
@options.together(options.yes, test, hosts)
def apply_command(terminal: Terminal, map_file: str, **rest: Any) -> None:
    """Show what a map asks for, and make it so. Nothing is destroyed."""
    from hotplate.lxc.profiles.maps import read_map

    _change(terminal, lambda changes: changes.create(read_map(map_file, changes.fleet.catalog)), **rest)


@lxc_group.add("hotplate lxc destroy web1 web2 --yes")
@options.together(names, options.yes, test, hosts)
def destroy_command(terminal: Terminal, names: tuple[str, ...], **rest: Any) -> None:
    """Stop and remove containers, and their keys on the master."""
    _change(terminal, lambda changes: changes.destroy(names), **rest)


def _add_switch(verb: str, summary: str) -> None:
    def switch(terminal: Terminal, names: tuple[str, ...], **rest: Any) -> None:
        _change(terminal, lambda changes: changes.switch(verb, names), yes=True, **rest)

    switch.__doc__ = summary
    lxc_group.add(f"hotplate lxc {verb} web1 web2", name=verb)(options.together(names, test, hosts)(switch))


_add_switch("start", "Start containers.")
_add_switch("stop", "Shut containers down, and kill those that take too long.")
_add_switch("freeze", "Pause every process in containers.")
_add_switch("unfreeze", "Let frozen containers go on.")


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value)) or "-"
    return "-" if value is None else value if isinstance(value, str) else plan_view.show(value)


def _finish(terminal: Terminal, document: dict[str, Any], problems: Sequence[Problem]) -> None:
    """What the other hosts said is given even if one failed."""
    terminal.on_failure = document
    if problems:
        raise OperationError(problems)
    terminal.summary(document)


@lxc_group.add("hotplate lxc list", "hotplate lxc list --select state,private_ips")
@options.flag("--full", help="Everything about each.")
@click.option("--select", metavar="FIELD,...", help="Only these fields.")
@options.together(harmless_test, hosts)
def list_command(terminal: Terminal, full: bool, select: str | None, **where: Any) -> None:
    """List the containers on every host."""
    from hotplate.lxc.fleet import FIELDS, SUMMARY

    if full and select is not None:
        raise click.UsageError("give --full or --select, not both")
    fields = FIELDS if full else SUMMARY if select is None else select.replace(",", " ").split() or [""]
    if unknown := [field for field in fields if field not in FIELDS]:
        hint = closest(unknown[0], FIELDS) or f"the fields are {', '.join(FIELDS)}"
        raise InputError(f"there is no field '{unknown[0]}'", hint=hint)
    inventory = _with_fleet(lambda fleet: fleet.inventory(), **where)
    rows = [entry.describe() for found in inventory.containers.values() for entry in found]
    if not terminal.as_json:
        columns = fields if select else ("state", "host", "image", "size", "public_ips", "private_ips")
        columns = list(dict.fromkeys(["name", *columns]))
        if full:
            for row in rows:
                _show_one(terminal, row)
        elif rows:
            header = [column.upper().replace("_", " ") for column in columns]
            terminal.table(header, [[_cell(row[column]) for column in columns] for row in rows])
        if not rows and not inventory.failures:
            terminal.say("There are no containers.")
    _finish(
        terminal, {row["name"]: {field: row[field] for field in fields} for row in rows}, inventory.problems
    )


def _show_one(terminal: Terminal, row: dict[str, Any]) -> None:
    terminal.say((row["name"], "bold"))
    show_values(terminal, {key: value for key, value in row.items() if key not in ("id", "name")}, "  ")


@lxc_group.add("hotplate lxc show web1")
@options.together(click.argument("name"), harmless_test, hosts)
def show_command(terminal: Terminal, name: str, **where: Any) -> None:
    """Everything about one container."""
    row = _with_fleet(lambda fleet: fleet.show(name), **where)
    if terminal.as_json:
        terminal.document(row)
    else:
        _show_one(terminal, row)


@lxc_group.add("hotplate lxc images")
@options.together(harmless_test, hosts)
def images_command(terminal: Terminal, **where: Any) -> None:
    """List each host's templates."""
    found, problems = _with_fleet(lambda fleet: fleet.images(), **where)
    if found and not terminal.as_json:
        terminal.table(
            ["PROVIDER", "TEMPLATE"], [[provider, name] for provider in found for name in found[provider]]
        )
    _finish(terminal, dict(found), problems)


@lxc_group.add("hotplate lxc exec web1 -- uname -a")
@click.argument("name")
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True)
@options.together(test, hosts)
def exec_command(terminal: Terminal, name: str, argv: tuple[str, ...], test: bool, **where: Any) -> int:
    """Run a command in a container, and exit with its code."""
    import shlex

    from hotplate.lxc.attach import execute, find_running

    async def work(fleet: "Fleet") -> Any:
        found = await find_running(fleet, name)
        return found.host.name if test else await execute(found, argv, live=not terminal.as_json)

    done = _with_fleet(work, **where)
    if test:
        terminal.say(f"Would run in {name} on {done}: {shlex.join(argv)}")
        terminal.summary({"name": name, "host": done, "command": list(argv)})
        return 0
    if terminal.as_json:
        stderr = done.stderr.decode(errors="replace")
        terminal.document({"name": name, "exit_code": done.code, "stdout": done.text, "stderr": stderr})
    else:
        for stream, data in ((sys.stdout, done.stdout), (sys.stderr, done.stderr)):
            if data:
                stream.buffer.write(data)
    return int(done.code)
