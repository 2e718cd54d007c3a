from hotplate.model.abilities import Predictable
from .signal_handles import SwiftSignalHandle


class UpdateWaitConditionHandle(SwiftSignalHandle, Predictable, name="OS::Heat::UpdateWaitConditionHandle"):
    """A handle that every apply replaces, so that its wait condition waits again. `get_resource` gives its URL."""

    @classmethod
    def memo_from_helper(cls, helper: object) -> None:
        """With no state, its container is taken for that of a plain handle."""

    def forced_replacement(self) -> str:
        return "a handle of this type is new in every apply"
