"""The calls of a Stack that change its records, and leave its objects as they are."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hotplate.engine import Consent
from hotplate.model.errors import InputError
from hotplate.model.plan import Plan
from hotplate.model.results import Result
from .handle import Handle
from .validation import Document, File

if TYPE_CHECKING:
    from .from_heat.adopt import Adoption
    from .from_heat.release import Release


class Mending(Handle):
    def move(
        self,
        address: str,
        new: str | None = None,
        *,
        to: str | None = None,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Give a resource a `new` address, or hand it `to` another stack, or both. With only `to`, a glob will do."""
        from .move import move
        from .move_to import move_to

        if to is not None:
            return move_to(self, address, to, new, Consent(False, approve, on_plan))
        if new is None:
            raise InputError("give a new address, or another stack to move it to")
        return move(self, address, new, approve=approve, on_plan=on_plan)

    def import_object(
        self,
        address: str,
        object_id: str,
        template: Document,
        *,
        environments: Sequence[Document] = (),
        parameters: Mapping[str, Any] | None = None,
        parameter_files: Mapping[str, File] | None = None,
        approve: Callable[[Plan], bool] | None = None,
    ) -> Plan:
        """Take one existing object. Gives what the next apply would do to it, as `approve` gets it."""
        from .import_ import import_object

        return import_object(
            self, address, object_id, template, environments, parameters, parameter_files, approve
        )

    def forget(
        self,
        address: str,
        *,
        allow_data_loss: bool = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Drop its record. The object stays."""
        from .forget import forget

        return forget(self, address, Consent(allow_data_loss, approve, on_plan))

    def adopt(
        self,
        from_heat: str,
        *,
        parameters: Mapping[str, Any] | None = None,
        approve: "Callable[[Adoption], bool] | None" = None,
    ) -> "Adoption":
        """Take over a stack that Heat made. `parameters` are the hidden ones, which Heat does not reveal."""
        from .from_heat.adopt import adopt

        return adopt(self, from_heat, parameters or {}, None, approve or (lambda adoption: True))

    def release(self, *, approve: "Callable[[Release], bool] | None" = None) -> "Release":
        """Make Heat let go of the stack that this one was adopted from."""
        from .from_heat.release import release_adopted

        return release_adopted(self, approve or (lambda release: True))

    def export_state(self, path: File, *, remove: bool = False) -> int:
        """Write its state, secrets included, to a private file. Gives the number of records."""
        from .transfer import export_state

        return export_state(self, os.fspath(path), remove=remove)

    def import_state(self, path: File, *, overwrite: bool = False, allow_data_loss: bool = False) -> int:
        from .transfer import import_state

        return import_state(self, os.fspath(path), overwrite=overwrite, allow_data_loss=allow_data_loss)
