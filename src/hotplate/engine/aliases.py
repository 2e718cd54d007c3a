"""After `move`, the stack's stored template still has the old names. A run of that template sees them too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hotplate.model.graph import SEPARATOR
from hotplate.model.records import Phase, Record


def is_within(address: str, top: str) -> bool:
    return address == top or address.startswith(top + SEPARATOR)


def exchanged(address: str, old: str, new: str) -> str:
    """The two change places, so that no two addresses ever become one."""
    if is_within(address, old):
        return new + address[len(old) :]
    is_nested = is_within(old, new) or is_within(new, old)
    return old + address[len(new) :] if is_within(address, new) and not is_nested else address


def readdress(record: Record, change: Callable[[str], str]) -> None:
    record.address, record.requires = change(record.address), list(map(change, record.requires))
    if record.phase is Phase.SCOPE:
        record.token = f"scope:{record.address}"


@dataclass(frozen=True)
class Aliases:
    moves: Sequence[Sequence[str]] = ()  # each an old and a new address, oldest first

    def to_stored(self, address: str) -> str:
        for old, new in self.moves:
            address = exchanged(address, old, new)
        return address

    def to_template(self, address: str) -> str:
        for old, new in reversed(self.moves):
            address = exchanged(address, new, old)
        return address

    def stored(self, record: Record) -> Record:
        if self.moves:
            readdress(record := replace(record), self.to_stored)
        return record
