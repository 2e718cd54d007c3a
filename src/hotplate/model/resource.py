"""The interface between the engine and every kind of object. See CONTRIBUTING.md."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from .abilities import refuse_stray_hooks
from .coerce import Complaint
from .declaration import Declaration
from .fields import UNSET, Effect, Field
from .live import Diff, Health, LiveObject
from .values import Json

L = TypeVar("L", bound=LiveObject)


class Resource(Declaration, Generic[L]):
    """A kind of object. An instance holds one resource's inputs, with names resolved to ids.

    These twelve hooks are all that most types meet. `abilities` has more, for those that need them.
    While planning, inputs may be Unknown. Looking inside one raises NotKnownYet, which the engine
    takes as "no more to say for now", so the planning hooks need not test for it.
    """

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        refuse_stray_hooks(cls)

    # Planning. These do no I/O.

    def check(self) -> Iterable[Complaint]:
        """Rules that span fields. References may still be names here."""
        return ()

    def effect(self, diff: Diff, live: L) -> Effect:
        """What this change takes, where that depends on more than the field. NONE ignores it."""
        return diff.effect

    def health(self, live: L) -> Health:
        return Health()

    def loss(self, live: L, successor: Any) -> str | None:
        """What cannot be made again if the object goes. `successor` is its replacement's inputs, or None."""
        return self.holds

    def quota(self, live: L) -> Mapping[str, int]:
        """What a new object takes from the project's quotas, by service and name: {"nova.cores": 2}."""
        return {}

    # Reading

    @classmethod
    async def read_all(cls, lives: Sequence[L]) -> None:
        """Set each `body`, in bulk. All share a target. None means that the object is surely gone."""
        raise NotImplementedError

    def show(self, live: L) -> Json:
        """The body without our marker."""
        return live.found

    async def preflight(self, live: L, diffs: Mapping[str, Diff] | None) -> None:
        """Raise if the create (`diffs` is None) or the update cannot work. Runs before any write."""

    # Writing

    async def create(self, live: L) -> None:
        """Send the request, with the marker inside it, and set `id` and `body`. Do not wait."""
        raise NotImplementedError

    async def wait_until_ready(self, live: L) -> None:
        """Wait until a new or UNFINISHED object is usable, finishing what was begun. Raise if it fails."""

    async def update_fields(self, live: L, diffs: Mapping[str, Diff]) -> None:
        """Change the fields that have no setter of their own."""
        raise NotImplementedError(f"{self.type_name} cannot change {', '.join(diffs)}")

    async def delete(self, live: L) -> None:
        """Delete it and wait until it is gone. Gone already is fine."""
        raise NotImplementedError

    # What the engine calls. Each follows from the declaration and the hooks above.

    def read_field(self, field: Field, live: L) -> Any:
        """A field's present value, or UNSET if the object does not tell."""
        if method := self.readers.get(field.name):
            return getattr(self, method)(live)
        if field.read:
            return field.read(live.found)
        return live.found.get(field.wire, UNSET) if field.wire and field.readable else UNSET

    async def read_attribute(self, live: L, name: str) -> Any:
        declared = self.attributes.get(name)
        if declared is None:
            return None
        if declared.method:
            read: Callable[[L], Awaitable[Any]] = getattr(self, declared.method)
            return await read(live)
        shown = self.show(live)
        return shown.get(declared.key) if declared.key else shown

    def status(self, live: L) -> str:
        """One word for `hotplate show`."""
        return str(live.found.get("status") or "ready")

    async def refresh(self, live: L) -> None:
        await self.read_all([live])

    async def update(self, live: L, diffs: Mapping[str, Diff]) -> None:
        rest = dict(diffs)
        calls = []
        for method, names in self.setters.items():
            if taken := {name: rest.pop(name) for name in names if name in rest}:
                calls.append((getattr(self, method), taken if len(names) > 1 else taken[names[0]]))
        if rest:
            await self.update_fields(live, rest)
        for setter, argument in calls:
            await setter(live, argument)


AnyResource = Resource[Any]
