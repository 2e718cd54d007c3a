"""Where a marker rides in an object: at the end of a text, among its tags, or in its metadata."""

import json
import math
from collections.abc import Callable
from typing import Any, Protocol

from hotplate.model.classes import dataclass
from hotplate.model.fields import updates
from hotplate.model.markers import SUFFIX_LENGTH, Marker, is_marker, stack_tag, with_suffix, without_suffix
from hotplate.model.values import Json

STACK_KEY, MARKER_KEY = "hotplate_stack", "hotplate_marker"


class MarkerPlace(Protocol):
    """Each method takes the value that a body has under `key`, or None."""

    @property
    def key(self) -> str: ...

    def find(self, value: Any) -> Marker | None: ...

    def marked(self, value: Any, marker: Marker | None) -> Any:
        """The user's own part of the value, with this marker or with none."""

    def query(self, stack_hash: str) -> Json | None:
        """A filter for the stack's objects, if the API has one."""


@dataclass(frozen=True)
class InText:
    key: str = "description"
    length: int | None = None  # the most that the API takes, if the user's text is to be cut to make room

    @property
    def room(self) -> int | None:
        return self.length and self.length - SUFFIX_LENGTH

    def clipped(self, text: str) -> str:
        return text[: self.room]

    def field(self, declare: Callable[..., Any] = updates) -> Any:
        """The declaration of the text itself. Give `replaces` if the API cannot change it."""
        doc = f"Only the first {self.room} characters are kept."
        return declare(max=self.length or math.inf, normal=self.clipped, doc=doc)

    def find(self, value: Any) -> Marker | None:
        return Marker.find(value)

    def marked(self, value: Any, marker: Marker | None) -> str:
        text = without_suffix(value)
        return with_suffix(self.clipped(text), marker) if marker else text

    def query(self, stack_hash: str) -> Json | None:
        return None


@dataclass(frozen=True)
class InTags:
    key: str = "tags"
    filter: str = "tags"

    def find(self, value: Any) -> Marker | None:
        return Marker.find(*value or ())

    def marked(self, value: Any, marker: Marker | None) -> list[str]:
        own = (tag for tag in value or () if not is_marker(tag))
        return [*dict.fromkeys(own), *((marker.stack_tag, str(marker)) if marker else ())]

    def query(self, stack_hash: str) -> Json | None:
        return {self.filter: stack_tag(stack_hash)}


@dataclass(frozen=True)
class InMetadata:
    key: str = "metadata"
    can_filter: bool = True  # a listing can be asked for those with an entry

    def find(self, value: Any) -> Marker | None:
        return Marker.find((value or {}).get(MARKER_KEY))

    def marked(self, value: Any, marker: Marker | None) -> Json:
        own = {key: item for key, item in (value or {}).items() if key not in (STACK_KEY, MARKER_KEY)}
        return {**own, STACK_KEY: marker.stack_tag, MARKER_KEY: str(marker)} if marker else own

    def query(self, stack_hash: str) -> Json | None:
        return {self.key: json.dumps({STACK_KEY: stack_tag(stack_hash)})} if self.can_filter else None
