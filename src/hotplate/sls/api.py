"""The public face of Salt's states and functions. Whatever is offered here is kept working in every later release."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from hotplate.model.errors import Problem
from hotplate.model.records import Event
from hotplate.model.values import Json
from hotplate.stacks.validation import File, as_files
from . import operations
from .operations import Highstate


class Salt:
    """Applies Salt's OpenStack states without Salt. The arguments are the options of `hotplate salt apply`."""

    def __init__(
        self,
        *,
        file_roots: Sequence[File] = (),
        pillars: Sequence[File] = (),
        grains: File | None = None,
        pillar_roots: Sequence[File] = (),
        minion_id: str | None = None,
        gpg_keydir: File | None = None,
        cloud: str | None = None,
        controller: str | None = None,
        command_prefix: str | None = None,
        state: File | None = None,
        parallel: int | None = None,
    ) -> None:
        self._options = operations.Options(
            file_roots=as_files(file_roots),
            pillars=as_files(pillars),
            grains=None if grains is None else os.fspath(grains),
            pillar_roots=as_files(pillar_roots),
            minion_id=minion_id,
            gpg_keydir=None if gpg_keydir is None else os.fspath(gpg_keydir),
            cloud=cloud,
            controller=controller,
            command_prefix=command_prefix,
            state=None if state is None else os.fspath(state),
            parallel=parallel,
        )

    def apply(
        self,
        *names: File,
        test: bool = False,
        on_event: Callable[[Event], None] | None = None,
        on_warning: Callable[[Problem], None] = lambda problem: None,
    ) -> Highstate:
        """SLS files, by their dotted names or their paths. As in Salt, a state that fails is only in the result."""
        return operations.apply(as_files(names), replace(self._options, test=test), on_event, on_warning)

    def call(self, function: str, /, *arguments: Any, **keywords: Any) -> Any:
        """An execution function, such as `novav21.flavor_list`."""
        return operations.call_with(function, arguments, keywords, self._options)

    @staticmethod
    def reference(prefix: str = "") -> dict[str, dict[str, Json]]:
        """The `states` and the `functions`, each with its `usage` and its `doc`."""
        return operations.reference(prefix)
