"""The states of `novav21` that run `nova-manage`."""

from collections.abc import Iterable

from hotplate.model.coerce import Complaint
from hotplate.model.fields import Shape, option
from hotplate.model.values import Json, Secret, reveal
from ..nova_manage import urls
from ..nova_manage.cell import Cell
from ..nova_manage.data_migrations import DataMigrations
from ..nova_manage.instance_mappings import InstanceMappings
from ..nova_manage.schema import Schema
from ..targets import Surroundings, Target
from .base import State


class ControllerState(State):
    stands_alone = True

    runas: str | None = option(wire=None, min=1)
    command_prefix: str | None = option(wire=None)

    def target(self, around: Surroundings) -> Target:
        return around.on_controller(self.command_prefix, self.runas)


class _Cell(ControllerState):
    noun = "Cell"
    resource = Cell

    test: bool | None = option(wire=None)  # the runner makes this one state a dry run


class MessagingHost(Shape):
    host: str = option(required=True)
    port: int = option(5672, min=1, max=65535)


class CellPresent(_Cell, call="novav21.cell_present"):
    """A cell, and cell0. A new one has its hosts discovered and its instances mapped."""

    fixed = {"cell0_mapped": True}

    transport_url: str | None = option(secret=True)
    db_engine: str | None = option()
    db_name: str | None = option()
    db_user: str | None = option()
    db_password: str | None = option(secret=True)
    db_address: str | None = option()
    db_query_params: dict[str, str] = option()
    messaging_hosts: list[MessagingHost] = option(wire=None, min=1)
    messaging_engine: str | None = option(wire=None)
    messaging_user: str | None = option(wire=None)
    messaging_password: str | None = option(wire=None, secret=True)
    messaging_virtual_host: str | None = option(wire=None)
    messaging_query_params: dict[str, str] = option(wire=None)

    def check(self) -> Iterable[Complaint]:
        if not any(key.startswith("messaging_") for key in self.raw):
            return
        if self.transport_url:
            yield Complaint(("transport_url",), "give either this or the `messaging_` arguments")
        for key in ("messaging_hosts", "messaging_user", "messaging_password"):
            if key not in self.raw:
                yield Complaint((), f"the argument '{key}' is required with the other `messaging_` ones")

    def inputs(self, around: Surroundings) -> Json:
        inputs = super().inputs(around)
        if self.messaging_hosts:
            url = urls.transport_url(
                self.messaging_engine or "rabbit",
                str(self.messaging_user),
                reveal(self.messaging_password),
                [(entry.host, entry.port) for entry in self.messaging_hosts],
                self.messaging_virtual_host or "",
                self.messaging_query_params,
            )
            inputs["transport_url"] = Secret(url)
        return inputs


class CellAbsent(_Cell, call="novav21.cell_absent"):
    """No cell has this name. `force` also removes the mappings of its hosts. Its database stays."""

    force: bool | None = option()


class InstancesMapped(ControllerState, call="novav21.instances_mapped_to_cell"):
    """The API database knows every instance of the cell `name`."""

    noun = "Instance mapping of cell"
    resource = InstanceMappings

    name: str = option(required=True, min=1, wire="cell")
    timeout: float | None = option(min=0)


class _Nameless(ControllerState):
    title = "{noun}"

    name: str = option(required=True, wire=None)


class ApiDbVersion(_Nameless, call="novav21.api_db_version_present"):
    """The API database is at `version`, or later."""

    noun = "Nova's API database"
    resource = Schema
    fixed = {"database": "api_db"}

    version: str = option("20")


class DbVersion(_Nameless, call="novav21.db_version_present"):
    """The controller's own cell database is at `version`, or later."""

    noun = "Nova's database"
    resource = Schema
    fixed = {"database": "db"}

    version: str = option("334")


class OnlineDataMigrations(_Nameless, call="novav21.online_data_migrations_present"):
    """Runs the data migrations, if both databases are at exactly these versions."""

    noun = "Nova's data"
    resource = DataMigrations

    api_db_version: str = option("20")
    db_version: str = option("334")
