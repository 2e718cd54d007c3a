"""After `move`, the stack's stored template still has the old names. A run of that template sees them too."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hotplate.model.classes import dataclass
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

    def net_moves(self) -> list[tuple[str, str]]:
        """Without the names that were only passed through."""
        olds = dict.fromkeys(
            Aliases(self.moves[:at]).to_template(old) for at, (old, _) in enumerate(self.moves)
        )
        return [(old, self.to_stored(old)) for old in olds if self.to_stored(old) != old]

    def names(self, address: str) -> list[str]:
        """A template's address, and each that it has had since and that the template does not use for another."""
        if not self.moves:
            return [address]
        taken = [old for old, _ in self.net_moves()]
        later = (Aliases(self.moves[: at + 1]).to_stored(address) for at in range(len(self.moves)))
        return [address, *(name for name in later if not any(is_within(name, old) for old in taken))]

    def stored(self, record: Record) -> Record:
        if self.moves:
            readdress(record := replace(record), self.to_stored)
        return record
