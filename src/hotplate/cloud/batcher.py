"""Turns calls that arrive together into one."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, TypeVar

from hotplate.model.tasks import let_others_run

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher:
    def __init__(self, is_busy: Callable[[], bool]) -> None:
        """While `is_busy`, replies are due, and each may bring another caller."""
        self._is_busy = is_busy
        self._open: dict[Hashable, tuple[list[Any], asyncio.Task[Sequence[Any]]]] = {}

    async def join(
        self,
        group: Hashable,
        item: Item,
        run: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]],
        *,
        most: int = 100,
    ) -> Result:
        """Add `item` to the group's next batch, and give its own result.

        `run` gives one result for each item, in order. A result that is an exception is raised.
        """
        if group not in self._open or len(self._open[group][0]) >= most:
            items: list[Item] = []
            self._open[group] = items, asyncio.create_task(self._run(group, items, run))
        items, batch = self._open[group]
        position = len(items)
        items.append(item)
        result: Result | Exception = (await asyncio.shield(batch))[position]
        if isinstance(result, Exception):
            raise result
        return result

    async def _run(
        self, group: Hashable, items: list[Any], run: Callable[[list[Any]], Awaitable[Sequence[Any]]]
    ) -> Sequence[Any]:
        await let_others_run(1)
        if self._is_busy():
            await asyncio.sleep(0.002)
        if group in self._open and self._open[group][0] is items:
            del self._open[group]
        try:
            return await run(items)
        except Exception as error:
            return [error] * len(items)
