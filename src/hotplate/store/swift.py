"""State in the cloud's own Swift, or in whatever serves its API."""

from urllib.parse import unquote

from hotplate.cloud import Cloud
from hotplate.cloud.client import Route
from hotplate.model.errors import InputError
from hotplate.services.swift import SWIFT
from .lease import Lease
from .log import ObjectStore
from .swift_lease import FencingLease, SwiftLease
from .swift_objects import SwiftFolder


class Swift(ObjectStore[SwiftFolder]):
    def __init__(self, address: str, route: Route) -> None:
        super().__init__(route.pace)
        self.container, *self._prefix = [unquote(part) for part in address.rstrip("/").split("/")]
        if not all((self.container, *self._prefix)) or set(address) & set("@?#"):
            raise InputError(
                "the state's URL is not of the form swift://CONTAINER or swift://CONTAINER/FOLDER",
                hint="the cloud's own credentials are used",
            )
        self.where = f"the state at swift://{address}"
        self._route = route
        self._cloud: Cloud | None = None
        self._can_add: bool | None = None

    async def close(self) -> None:
        if self._cloud:
            self._cloud.close()

    async def _root(self) -> SwiftFolder:
        # A connection of its own, so that a renewal never queues behind a thousand creates.
        self._cloud = self._cloud or await Cloud(self._route).open()
        return SwiftFolder(SWIFT.on(self._cloud), self.container, tuple(self._prefix))

    async def _lease(self, stack: SwiftFolder, holder: str) -> Lease:
        if self._can_add is None:
            self._can_add = await stack.can_add()
        return (SwiftLease if self._can_add else FencingLease)(stack, holder)
