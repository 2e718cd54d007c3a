"""The public face of LXC containers. Whatever is offered here is kept working in every later release."""

import dataclasses
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, TypeVar

from hotplate.hosts import Completed
from hotplate.model.errors import InputError, OperationError
from hotplate.model.plan import Plan
from hotplate.model.records import Event
from hotplate.model.results import Result
from hotplate.model.values import Json
from . import operations
from .attach import execute, find_running
from .changes import POWER, Run
from .container.download import Pulled
from .fleet import Fleet, with_fleet
from .profiles.catalog import Catalog

T = TypeVar("T")
File = str | os.PathLike[str]


class Lxc:
    """The hosts and the profiles of a salt-cloud configuration. With `test`, a call only plans.

    Without `approve`, a plan is approved unless it erases data that was not named to be erased.
    """

    def __init__(
        self,
        config_dir: File | None = None,
        *,
        parallel: int | None = None,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> None:
        folder = None if config_dir is None else os.fspath(config_dir)
        self._settings = Run(
            config_dir=folder, parallel=parallel, approve=approve, on_plan=on_plan, on_event=on_event
        )

    def _run(self, work: Callable[[Fleet], Awaitable[T]]) -> T:
        return with_fleet(Catalog.load(self._settings.config_dir), work, parallel=self._settings.parallel)

    def _with(self, test: bool, allow_data_loss: bool | Sequence[str] = False) -> Run:
        return dataclasses.replace(self._settings, test=test, allow_data_loss=allow_data_loss)

    def create(
        self,
        *names: str,
        profile: str,
        replace: Sequence[str] = (),
        allow_data_loss: bool | Sequence[str] = False,
        test: bool = False,
    ) -> Result:
        """Make containers, or bring them in line with their profile, which may restart them."""
        return operations.create(self._with(test, allow_data_loss), names, profile, replace=replace)

    def apply(
        self,
        map_file: File,
        *,
        replace: Sequence[str] = (),
        prune: bool = False,
        map_name: str | None = None,
        allow_data_loss: bool | Sequence[str] = False,
        test: bool = False,
    ) -> Result:
        """Make what a salt-cloud map asks for. `prune` destroys the containers that have left it."""
        run = self._with(test, allow_data_loss)
        return operations.apply(run, os.fspath(map_file), replace=replace, prune=prune, map_name=map_name)

    def destroy(self, *names: str, test: bool = False) -> Result:
        return operations.destroy(self._with(test), names)

    def destroy_map(self, map_file: File, *, map_name: str | None = None, test: bool = False) -> Result:
        return operations.destroy_map(self._with(test), os.fspath(map_file), map_name)

    def switch(
        self,
        command: Literal["start", "stop", "restart", "freeze", "unfreeze"],
        *names: str,
        test: bool = False,
    ) -> Result:
        if command not in (known := (*POWER, "restart")):
            raise InputError(f"the command must be one of {', '.join(known)}")
        return operations.switch(self._with(test), command, names)

    def snapshot(self, *names: str, name: str | None = None, test: bool = False) -> Result:
        return operations.snapshot(self._with(test), names, name=name)

    def delete_snapshot(self, *names: str, name: str, test: bool = False) -> Result:
        return operations.delete_snapshot(self._with(test), names, name)

    def restore(
        self, container: str, name: str | None = None, *, allow_data_loss: bool = False, test: bool = False
    ) -> Result:
        """Go back to a snapshot: by default, the newest."""
        return operations.restore(self._with(test, allow_data_loss), container, name)

    def push(self, container: str, source: File, destination: str, *, test: bool = False) -> Result:
        return operations.push(self._with(test), container, os.fspath(source), destination)

    def pull(self, container: str, source: str, destination: File, *, test: bool = False) -> Pulled:
        return operations.pull(self._with(test), container, source, os.fspath(destination))

    def containers(self) -> dict[str, Json]:
        """Those of every host, by name."""
        inventory = self._run(lambda fleet: fleet.inventory())
        if inventory.problems:
            raise OperationError(inventory.problems)
        return {name: found[0].describe() for name, found in inventory.containers.items()}

    def show(self, name: str) -> Json:
        return self._run(lambda fleet: fleet.show(name))

    def images(self) -> dict[str, list[str]]:
        """Each provider's templates."""
        found, problems = self._run(lambda fleet: fleet.images())
        if problems:
            raise OperationError(problems)
        return found

    def run(self, name: str, command: Sequence[str], *, stdin: bytes = b"") -> Completed:
        """Run a command in a container. Gives its `code`, `stdout` and `stderr`."""
        if isinstance(command, str) or not command:
            raise InputError("the command must be a list of words")

        async def work(fleet: Fleet) -> Completed:
            return await execute(await find_running(fleet, name), command, live=False, stdin=stdin)

        return self._run(work)
