from collections.abc import Sequence
from typing import Any

from hotplate.model.declaration import attribute
from hotplate.model.errors import HotplateError, InputError, Problem, closest
from hotplate.model.live import LiveObject
from hotplate.model.values import Json
from .local import LocalResource


class _Outputs(dict[str, Any]):
    """Asking for one that is missing or faulty is an error, since a null would quietly unset a property."""

    def __init__(self, stack: str, values: Json) -> None:
        self._stack = stack
        self._faults = {key: value for key, value in values.items() if isinstance(value, HotplateError)}
        super().__init__({**values, **dict.fromkeys(self._faults)})

    def get(self, key: str, default: Any = None) -> Any:
        if fault := self._faults.get(key):
            raise InputError(Problem(f"in stack '{self._stack}': {problem}") for problem in fault.problems)
        if key not in self:
            hint = closest(key, self) or f"it has: {', '.join(self) or 'none'}"
            raise InputError(f"stack '{self._stack}' has no output '{key}'", hint=hint)
        return self[key]


class OtherStack(LocalResource, name="Hotplate::OtherStack"):
    """What an OS::Heat::Stack with an `external_id` stands for. It is only ever read."""

    external_noun = "stack"
    is_read_afresh = True
    example = "{}"
    exposes = {"stack_name": "Its name."}

    @classmethod
    async def read_all(cls, lives: Sequence[LiveObject]) -> None:
        for live in lives:
            name = await live.other_stacks.find(live.id) if live.other_stacks else None
            live.body = {"stack_name": name} if name else None

    @attribute("outputs")
    async def outputs(self, live: LiveObject) -> Json:
        """A map of its outputs."""
        assert live.other_stacks
        name = live.found["stack_name"]
        return _Outputs(name, await live.other_stacks.outputs(name))
