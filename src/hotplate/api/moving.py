from .. import engine
from .session import Session
from .stack import Stack, in_session


def move(stack: Stack, old: str, new: str) -> tuple[dict[str, str], list[str]]:
    """Gives the new address of each object that moved, and the notices."""

    async def work(session: Session) -> tuple[dict[str, str], list[str]]:
        await session.require_known()
        await session.world.observe()
        with session.runtime.writing():
            moved = await engine.move(session.world, old, new)
            session.set_status("partly applied")  # its stored template still has the old name
            return moved, session.world.notices

    return in_session(stack, work, write=True)
