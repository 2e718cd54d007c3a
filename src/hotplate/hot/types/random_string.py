import secrets
import string
from collections.abc import Iterable
from typing import Any

from hotplate.model.abilities import Adoptable, Guarded
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute
from hotplate.model.errors import OperationError
from hotplate.model.fields import Shape, option, replaces
from hotplate.model.live import HeatOrigin, LiveObject
from hotplate.model.values import has_unknown
from .local import LocalResource

CLASSES = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": string.digits + "ABCDEF",
    "octdigits": string.octdigits,
}


class CharacterClass(Shape):
    named: str = option("lettersdigits", name="class", choices=tuple(CLASSES))
    min: int = option(1, min=1, max=512, doc="How many of these it must have.")


class CharacterSequence(Shape):
    sequence: str = option(required=True, min=1)
    min: int = option(1, min=1, max=512, doc="How many of these it must have.")


class RandomString(LocalResource, Guarded, Adoptable, name="OS::Heat::RandomString"):
    """A random secret that is made once and then kept. `get_resource` gives its value."""

    reference_attribute = "value"
    holds = "its generated value"
    holds_in_state = True
    example = "length: 24\ncharacter_classes: [{class: letters}, {class: digits, min: 4}]"

    length: int = replaces(32, min=1, max=512)
    character_classes: list[CharacterClass] = replaces(doc="By default, letters and digits.")
    character_sequences: list[CharacterSequence] = replaces(doc="More characters to draw from.")
    sequence: str | None = replaces(choices=tuple(CLASSES), doc="An old way to give one class.")
    salt: str | None = replaces(doc="Change this to get a new value.")

    def alphabets(self) -> list[tuple[str, int]]:
        """Each set of characters, and how many of them the value must have."""
        found = [(CLASSES[entry.named], entry.min) for entry in self.character_classes or ()]
        if self.sequence:
            found.append((CLASSES[self.sequence], 1))
        elif self.character_classes is None:
            found.append((CLASSES["lettersdigits"], 1))
        return found + [(entry.sequence, entry.min) for entry in self.character_sequences or ()]

    def check(self) -> Iterable[Complaint]:
        if has_unknown({**self.raw, "salt": None}):
            return
        if not self.alphabets():
            yield Complaint(("character_classes",), "is empty, so there are no characters to draw from")
        if (needed := sum(least for _, least in self.alphabets())) > self.length:
            yield Complaint(("length",), f"must be at least {needed}, the sum of the minimums")

    def loss(self, live: LiveObject, successor: Any) -> str | None:
        is_asked_for = isinstance(successor, RandomString) and (successor.salt or "") != (self.salt or "")
        return None if is_asked_for else self.holds

    def makes_secret(self) -> bool:
        return True

    async def create(self, live: LiveObject) -> None:
        alphabets = self.alphabets()
        chosen = [secrets.choice(characters) for characters, least in alphabets for _ in range(least)]
        everything = sorted({character for characters, _ in alphabets for character in characters})
        chosen += [secrets.choice(everything) for _ in range(self.length - len(chosen))]
        secrets.SystemRandom().shuffle(chosen)
        live.memo["value"] = "".join(chosen)
        await super().create(live)

    async def take_from_heat(self, live: LiveObject, origin: HeatOrigin) -> None:
        live.memo["value"] = await origin.attribute("value")
        if not live.memo["value"]:
            raise OperationError("Heat does not tell its value")

    def show(self, live: LiveObject) -> dict[str, object]:
        return {}

    @attribute("value", secret=True)
    async def value(self, live: LiveObject) -> str:
        """The string."""
        return str(live.memo["value"])
