from collections.abc import Iterable
from typing import Any

from hotplate.model.coerce import TYPE_WORDS, Complaint, convert
from hotplate.model.declaration import attribute
from hotplate.model.fields import updates
from hotplate.model.values import NotKnownYet, Unknown, leaves
from ..limits import oversize
from .local import LocalResource

TYPES = {"string": str, "number": float, "comma_delimited_list": list, "json": dict, "boolean": bool}


class Value(LocalResource, name="OS::Heat::Value"):
    """Gives a name to a value, so that a template can use it in several places."""

    example = "type: string\nvalue: {list_join: ['-', [web, prod]]}"

    value: Any = updates(required=True, nullable=True)
    type: str | None = updates(
        choices=tuple(TYPES), doc="What the value must be. As in Heat, it is checked, not converted."
    )

    def check(self) -> Iterable[Complaint]:
        yield from oversize(self.raw)
        base = TYPES.get(self.type or "", object)
        if self.value is None or isinstance(self.value, (Unknown, base)):
            return
        try:
            convert(base, self.value)
        except ValueError:
            yield Complaint(("value",), f"must be {TYPE_WORDS[base]}, as its type says")

    @attribute("value", from_inputs=True)
    def given(self) -> Any:
        """The value."""
        try:
            return self.value
        except NotKnownYet:  # an id that is yet to be made still tells whose it is
            value = dict.get(self.raw, "value")
            if not any(isinstance(leaf, Unknown) and leaf.origin for leaf in leaves(value)):
                raise
            return value
