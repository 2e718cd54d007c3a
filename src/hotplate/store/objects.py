"""What state needs of an object store."""

from typing import Protocol, TypeVar

Same = TypeVar("Same", bound="Folder")


class Folder(Protocol):
    """The objects below one prefix."""

    @property
    def parts(self) -> tuple[str, ...]: ...

    def __truediv__(self: Same, part: str) -> Same: ...

    async def get(self, name: str) -> bytes | None: ...

    async def add(self, name: str, data: bytes) -> bool:
        """False if another object has the name."""

    async def delete(self, name: str) -> None: ...

    async def names(self) -> list[str]:
        """Of the objects and folders directly in it."""
