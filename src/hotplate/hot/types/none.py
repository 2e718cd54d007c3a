from hotplate.model.abilities import Snapshottable
from hotplate.model.live import LiveObject
from .local import LocalResource


class Nothing(LocalResource, Snapshottable, name="OS::Heat::None"):
    """Does nothing. It takes any property, and every attribute is null. Map a type to it to do without that."""

    open_ended = True
    any_attribute = True
    example = "anything: at all"

    async def snapshot(self, live: LiveObject) -> None:
        """It may stand in for a volume."""
