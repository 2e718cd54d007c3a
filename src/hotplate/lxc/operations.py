"""Each operation that changes containers or copies their files, as one function.

Those that give a Result raise InputError or Refused if nothing was changed, and otherwise Incomplete.
"""

import os
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import TYPE_CHECKING

from hotplate.model.errors import InputError
from hotplate.model.plan import Action, Change
from hotplate.model.results import Result
from .changes import Changes, Run
from .container import values
from .container.provisioning import RUN_COMMANDS
from .fleet import Fleet, check_names, with_fleet
from .profiles.catalog import Catalog
from .profiles.maps import read_map

if TYPE_CHECKING:
    from .container.download import Pulled


def is_disruptive(change: Change) -> bool:
    """Whether it erases data, restarts a container, or runs a script in one that was finished."""
    runs = change.action is Action.UPDATE and any(field.name in RUN_COMMANDS for field in change.fields)
    stops = change.goes_down and change.action is not Action.REPLACE  # what is half made serves no one
    return change.erases_data or stops or (runs and not change.reason)


def _change(run: Run, work: Callable[[Changes], Awaitable[Result]]) -> Result:
    catalog = Catalog.load(run.config_dir)
    return with_fleet(catalog, lambda fleet: work(Changes(fleet, run)), parallel=run.parallel)


def _check(valid: Callable[[object], None], value: str | None) -> None:
    try:
        if value is not None:
            valid(value)
    except ValueError as error:
        raise InputError(str(error)) from None


def _name_of_map(map_file: str, given: str | None) -> str:
    name = given or os.path.abspath(map_file)
    _check(values.line, name)
    return name


def create(run: Run, names: Sequence[str], profile: str, *, replace: Collection[str] = ()) -> Result:
    """Makes containers, or brings them in line. Those in `replace` are made anew."""
    check_names(names)

    def work(changes: Changes) -> Awaitable[Result]:
        requests = [changes.fleet.catalog.request(name, profile) for name in dict.fromkeys(names)]
        return changes.create(requests, anew=replace)

    return _change(run, work)


def apply(
    run: Run,
    map_file: str,
    *,
    replace: Collection[str] = (),
    prune: bool = False,
    map_name: str | None = None,
) -> Result:
    """As `create`, for a map. `prune` destroys the containers that this map had and has no longer."""
    name = _name_of_map(map_file, map_name)

    def work(changes: Changes) -> Awaitable[Result]:
        requests = read_map(map_file, changes.fleet.catalog)
        return changes.create(requests, anew=replace, map_name=name, prune=prune)

    return _change(run, work)


def destroy(run: Run, names: Sequence[str]) -> Result:
    return _change(run, lambda changes: changes.destroy(names))


def destroy_map(run: Run, map_file: str, map_name: str | None = None) -> Result:
    """Destroys the containers that a map names, on the hosts where it has them."""
    name = _name_of_map(map_file, map_name)
    return _change(run, lambda changes: changes.destroy_map(read_map(map_file, changes.fleet.catalog), name))


def switch(run: Run, command: str, names: Sequence[str]) -> Result:
    """`command` is start, stop, restart, freeze or unfreeze."""
    return _change(run, lambda changes: changes.switch(command, names))


def snapshot(run: Run, names: Sequence[str], *, name: str | None = None) -> Result:
    from . import tasks

    _check(values.snapshot_name, name)
    return _change(run, lambda changes: changes.for_each(names, lambda entry: tasks.snapshot(entry, name)))


def delete_snapshot(run: Run, names: Sequence[str], name: str) -> Result:
    from . import tasks

    return _change(
        run, lambda changes: changes.for_each(names, lambda entry: tasks.delete_snapshot(entry, name))
    )


def restore(run: Run, container: str, name: str | None = None) -> Result:
    """Takes its files and its config back to a snapshot: by default, the newest."""
    from . import tasks

    return _change(
        run, lambda changes: changes.for_each([container], lambda entry: tasks.restore(entry, name))
    )


def push(run: Run, container: str, source: str, destination: str) -> Result:
    from . import tasks

    _check(values.path_inside, destination)
    _check(values.path_here, source)

    def work(changes: Changes) -> Awaitable[Result]:
        return changes.for_each([container], lambda entry: tasks.push(entry, source, destination))

    return _change(run, work)


def pull(run: Run, container: str, source: str, destination: str) -> "Pulled":
    from .attach import find_running
    from .container.download import fetch

    _check(values.path_inside, source)
    _check(values.path_here, destination)

    async def work(fleet: Fleet) -> "Pulled":
        found = await find_running(fleet, container)
        return await fetch(found.host, found.info, source, destination, test=run.test)

    return with_fleet(Catalog.load(run.config_dir), work, parallel=run.parallel)
