"""The label that travels inside a create request, so that an object can be found after a crash.

Format 1 is `hp1-STACK-ADDRESS-TOKEN-ROLE`: 42 lower-case characters, which fits a Nova tag.
"""

import hashlib
import os
import re
from dataclasses import replace

from .classes import dataclass

PREFIX = "hp1-"
_PATTERN = re.compile(r"hp1-([0-9a-f]{12})-([0-9a-f]{12})-([0-9a-f]{10})-([drp])")
_ANY_TAG = re.compile(r"hp\d+-[0-9a-f]{12}(-\S*)?")
NAME_LENGTH = 53
_STAND_IN = re.compile(r"unknown-([0-9a-f]{12})")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:12]


def address_hash(address: str) -> str:
    return match[1] if (match := _STAND_IN.fullmatch(address)) else digest(address)


def stand_in_address(hashed: str) -> str:
    """For a recovered object, of whose address only the marker's hash is known."""
    return f"unknown-{hashed}"


def new_token() -> str:
    return os.urandom(5).hex()


def stack_tag(stack_hash: str) -> str:
    """Filters match whole values, so the stack's hash is also a label of its own."""
    return PREFIX + stack_hash


def is_marker(text: str) -> bool:
    """Whether a tag is a marker or a stack tag, of any stack and format."""
    return _ANY_TAG.fullmatch(text) is not None


@dataclass(frozen=True)
class Marker:
    stack: str
    address: str
    token: str
    retain: bool = False
    part: bool = False  # on a helper object, such as the port that a server needed

    def __str__(self) -> str:
        role = "p" if self.part else "r" if self.retain else "d"
        return f"{PREFIX}{self.stack}-{self.address}-{self.token}-{role}"

    @property
    def stack_tag(self) -> str:
        return stack_tag(self.stack)

    def for_part(self) -> "Marker":
        return replace(self, part=True, retain=False)

    @classmethod
    def find(cls, *texts: str | None) -> "Marker | None":
        """The marker in any of these tags or descriptions."""
        for text in texts:
            if match := _PATTERN.search(text or ""):
                return cls(match[1], match[2], match[3], retain=match[4] == "r", part=match[4] == "p")
        return None


def with_suffix(text: str | None, marker: Marker | None) -> str:
    """A description that ends in the marker."""
    return f"{text or ''} [{marker}]".removeprefix("" if text else " ") if marker else text or ""


def without_suffix(text: str | None) -> str:
    return re.sub(rf" ?\[{_PATTERN.pattern}\]", "", text or "")


SUFFIX_LENGTH = len(with_suffix("x", Marker("0" * 12, "0" * 12, "0" * 10))) - 1


def generated_name(stack: str, address: str, token: str) -> str:
    """A name that is safe as a host name, and differs between an object and its replacement."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", f"{stack}-{address}")
    room = NAME_LENGTH - len(token) - 1
    if len(stem) > room:
        half = room // 2
        stem = f"{stem[:half]}-{stem[half + 1 - room :]}"
    return f"{stem}-{token}"
