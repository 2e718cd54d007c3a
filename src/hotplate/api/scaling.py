"""Giving a group another size, with the stack's own template."""

from collections.abc import Callable, Sequence

from .. import hot
from ..hot.schemas import GROUPS
from ..model.errors import InputError, closest
from ..model.plan import Plan
from . import applying
from .consent import Consent
from .request import Request
from .results import Result
from .session import Session
from .stack import Stack, in_session


def scale(
    stack: Stack,
    address: str,
    size: int,
    *,
    timeout: float | None = None,
    allow_data_loss: bool | Sequence[str] = False,
    approve: Callable[[Plan], bool] | None = None,
    on_plan: Callable[[Plan], None] | None = None,
) -> Result:
    """This is an apply, so whatever reads the group's attributes follows."""

    def source(stored: hot.Source | None) -> hot.Source:
        if stored is None:
            raise InputError("the stack has no template on record", hint="apply one first")
        return stored.scaled(address, size)

    async def work(session: Session) -> Result:
        await session.require_known()
        await session.world.load()
        groups = sorted(name for name, record in session.world.scopes.items() if record.type in GROUPS)
        if address not in groups:
            hint = closest(address, groups) or f"its groups are: {', '.join(groups[:10]) or 'none'}"
            raise InputError(f"stack '{stack.name}' has no group '{address}'", hint=hint)
        request = Request(source, timeout=timeout)
        return await applying.apply(session, request, Consent(allow_data_loss, approve, on_plan))

    return in_session(stack, work, write=True)
