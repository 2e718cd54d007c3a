import asyncio
from collections.abc import Awaitable
from typing import Any


async def gather(*work: Awaitable[Any]) -> list[Any]:
    """Like asyncio's, but nothing is left running when one fails."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results
