from collections.abc import Hashable

from hotplate.model.errors import InputError, closest
from hotplate.model.fields import option
from hotplate.model.live import Condition, Health
from .controller import Managed, OnController, cell_named


class InstanceMappings(Managed):
    """Every instance in a cell's database is known to the API database.

    `nova-manage` tells neither beforehand nor afterwards whether any was not, so this never reports a change.
    """

    cell: str = option(required=True)
    timeout: float = option(
        60, min=0, doc="Seconds for which to start it again while it leaves some unmapped."
    )

    def identity(self) -> Hashable:
        return ("instance mappings", self.cell)

    async def find(self, live: OnController) -> None:
        cells = await live.controller.cells()
        if (row := cell_named(cells, self.cell)) is None:
            hint = closest(self.cell, (cell.name for cell in cells))
            raise InputError(f"there is no cell '{self.cell}'", hint=hint)
        live.id, live.body, live.findings = row.uuid, {}, {}

    def health(self, live: OnController) -> Health:
        return Health(Condition.UNFINISHED, "nova-manage cannot tell beforehand whether any is unmapped")

    async def wait_until_ready(self, live: OnController) -> None:
        await live.controller.map_instances(live.id, self.timeout)
