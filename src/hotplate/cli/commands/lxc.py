import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hotplate.model.errors import InputError, OperationError, Problem, closest
from .. import options, plan_view
from ..groups import root
from ..review import Review, show_plan, show_values
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate.lxc.changes import Run
    from hotplate.lxc.fleet import Fleet
    from hotplate.model.results import Result

T = TypeVar("T")
names = click.argument("names", metavar="NAME...", nargs=-1, required=True)
test = options.flag("--test", help="Only show what would be done.")
preview = options.together(
    test, options.flag("--check", help="As --test, and exit 3 if there is anything to change.")
)
replace = options.repeated("--replace", metavar="NAME", help="Destroy this one, and make it anew.")
map_name = click.option(
    "--map-name", metavar="NAME", help="What the map's containers know it by. [default: its absolute path]"
)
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
    work: "Callable[[Run], Result]",
    *,
    yes: bool,
    test: bool,
    check: bool = False,
    asks_always: bool = True,
    allow_data_loss: bool = False,
    allow_data_loss_in: Sequence[str] = (),
    **where: Any,
) -> int:
    from hotplate.lxc.changes import Run
    from hotplate.lxc.operations import is_disruptive

    with Review(terminal, yes, None if asks_always else is_disruptive) as review:

        def operation(**callbacks: Any) -> "Result":
            settings = {
                "test": test or check,
                "allow_data_loss": allow_data_loss or allow_data_loss_in,
                **where,
            }
            return work(Run(on_event=review.progress.show, **settings, **callbacks))

        if not (test or check):
            review.carry_out(operation)
            return 0

        def show(plan: Any) -> None:
            terminal.on_failure = plan.to_json()
            show_plan(terminal, plan)

        terminal.on_failure = {"changes": []}
        result = operation(on_plan=show)
        terminal.summary(terminal.on_failure)
        return options.DIFFERENCES_FOUND if check and result.changes else 0


@lxc_group.add("hotplate lxc create web1 web2 --profile web")
@names
@click.option("-p", "--profile", required=True, metavar="NAME", help="From cloud.profiles.")
@options.together(replace, options.yes, options.data_loss, preview, hosts)
def create_command(
    terminal: Terminal, names: tuple[str, ...], profile: str, replace: tuple[str, ...], **rest: Any
) -> int:
    """Make containers, or bring them in line with their profile."""
    from hotplate.lxc.operations import create

    return _change(
        terminal, lambda run: create(run, names, profile, replace=replace), asks_always=False, **rest
    )


@lxc_group.add("hotplate lxc apply --map site.map", "hotplate lxc apply --map site.map --prune")
@options.file("-m", "--map", "map_file", required=True, help="A salt-cloud map.")
@options.flag("--prune", help="Destroy the containers that have left this map.")
@options.together(map_name, replace, options.yes, options.data_loss, preview, hosts)
def apply_command(
    terminal: Terminal,
    map_file: str,
    prune: bool,
    map_name: str | None,
    replace: tuple[str, ...],
    **rest: Any,
) -> int:
    """Show what a map asks for, and make it so."""
    from hotplate.lxc.operations import apply

    return _change(
        terminal, lambda run: apply(run, map_file, replace=replace, prune=prune, map_name=map_name), **rest
    )


@lxc_group.add("hotplate lxc destroy web1 web2 --yes", "hotplate lxc destroy --map site.map")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@options.file("-m", "--map", "map_file", help="In place of names: all that this map has.")
@options.together(map_name, options.yes, preview, hosts)
def destroy_command(
    terminal: Terminal, names: tuple[str, ...], map_file: str | None, map_name: str | None, **rest: Any
) -> int:
    """Stop and remove containers, and their keys on the master."""
    from hotplate.lxc.operations import destroy, destroy_map

    options.require_one({"NAME...": names, "--map FILE": map_file})
    if map_name is not None and not map_file:
        raise click.UsageError("--map-name needs --map")
    return _change(
        terminal,
        lambda run: destroy_map(run, map_file, map_name) if map_file else destroy(run, names),
        **rest,
    )


@lxc_group.add(
    "hotplate lxc snapshot web1 --name before-upgrade", "hotplate lxc snapshot web1 --delete snap0"
)
@names
@click.option("--name", metavar="SNAPSHOT", help="What to call it. [default: snap0, snap1, ...]")
@click.option("--delete", metavar="SNAPSHOT", help="Delete this one instead.")
@options.together(options.yes, test, hosts)
def snapshot_command(
    terminal: Terminal, names: tuple[str, ...], name: str | None, delete: str | None, **rest: Any
) -> int:
    """Keep a copy of containers' files and config. `show` lists them."""
    from hotplate.lxc.operations import delete_snapshot, snapshot

    if delete is None:
        return _change(terminal, lambda run: snapshot(run, names, name=name), asks_always=False, **rest)
    if name is not None:
        raise click.UsageError("give --name or --delete, not both")
    return _change(terminal, lambda run: delete_snapshot(run, names, delete), **rest)


@lxc_group.add("hotplate lxc restore web1 before-upgrade")
@click.argument("name")
@click.argument("snapshot", required=False)
@options.together(options.yes, options.data_loss, test, hosts)
def restore_command(terminal: Terminal, name: str, snapshot: str | None, **rest: Any) -> int:
    """Take a container back to a snapshot: by default, its newest."""
    from hotplate.lxc.operations import restore

    return _change(terminal, lambda run: restore(run, name, snapshot), **rest)


@lxc_group.add("hotplate lxc push web1 site/ /srv/www")
@options.together(
    click.argument("name"), click.argument("source", type=options.FILE), click.argument("destination")
)
@options.together(test, hosts)
def push_command(terminal: Terminal, name: str, source: str, destination: str, **rest: Any) -> int:
    """Copy a file or a folder into a container."""
    from hotplate.lxc.operations import push

    return _change(terminal, lambda run: push(run, name, source, destination), yes=True, **rest)


@lxc_group.add("hotplate lxc pull web1 /var/log/nginx .")
@options.together(
    click.argument("name"), click.argument("source"), click.argument("destination", type=options.FILE)
)
@options.together(test, hosts)
def pull_command(terminal: Terminal, name: str, source: str, destination: str, **rest: Any) -> None:
    """Copy a file or a folder out of a container."""
    from hotplate.lxc.changes import Run
    from hotplate.lxc.operations import pull

    pulled = pull(Run(**rest), name, source, destination)
    terminal.notices(pulled.notices)
    terminal.say(f"{'Would copy' if rest['test'] else 'Copied'} {source} of {name} to {pulled.destination}")
    where = {"name": name, "source": source, "destination": str(pulled.destination)}
    terminal.summary({**where, "notices": list(pulled.notices)})


def _add_switch(verb: str, summary: str) -> None:
    def command(terminal: Terminal, names: tuple[str, ...], **rest: Any) -> int:
        from hotplate.lxc.operations import switch

        return _change(terminal, lambda run: switch(run, verb, names), yes=True, **rest)

    command.__doc__ = summary
    lxc_group.add(f"hotplate lxc {verb} web1 web2", name=verb)(options.together(names, test, hosts)(command))


_add_switch("start", "Start containers.")
_add_switch("stop", "Shut containers down, and kill those that take too long.")
_add_switch("restart", "Shut containers down, and start them again.")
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
