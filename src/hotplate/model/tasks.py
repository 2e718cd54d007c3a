import asyncio
from collections.abc import Awaitable, Callable
from typing import Any


async def gather(*work: Awaitable[Any]) -> list[Any]:
    """Like asyncio's, but nothing is left running when one fails."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


async def let_others_run(turns: int, until: Callable[[], bool] = lambda: False) -> None:
    """For some turns of the loop, which unlike a sleep costs next to no time."""
    for _ in range(turns):
        if until():
            return
        await asyncio.sleep(0)
