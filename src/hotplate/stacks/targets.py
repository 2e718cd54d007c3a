"""The connections to the regions and clouds that parts of a stack are in."""

from collections.abc import Callable, Collection

from hotplate.cloud import Cloud
from hotplate.cloud.connections import Clouds, is_sandbox
from hotplate.files import reach
from hotplate.model.errors import HotplateError, Refused
from hotplate.model.records import Target, TargetKey
from hotplate.model.values import Json


class Targets:
    """`name` and `credentials` are those of the stack's own cloud, `home`."""

    def __init__(self, clouds: Clouds, home: Cloud, name: str | None, credentials: Json | None) -> None:
        self._clouds, self._home, self._name, self._credentials = clouds, home, name, credentials
        self._reached: dict[Target, Cloud] = {}
        self.entries: Callable[[], Collection[str]] = tuple  # those that the stack's environments name

    async def place(self, written: Target) -> Target | None:
        """With the project and the region that it leads to. None if those are the stack's own."""
        if written.cloud:
            reach.refuse_if_confined("use another cloud")
        if written.cloud and not is_sandbox(written.cloud) and (stand_in := self._home.route.stand_in):
            self._home.notices.append(f"the sandbox stands in for cloud '{written.cloud}' too")
            written = Target(region=stand_in(written.cloud, written.region))
        cloud = await self._log_in(written.cloud, written.region)
        if (cloud.project_id, cloud.region) == (self._home.project_id, self._home.region):
            return None
        target = Target(written.cloud, cloud.region or None, cloud.project_id)
        await self.connect(target)
        return target

    async def connect(self, target: TargetKey) -> Cloud:
        if not isinstance(target, Target):
            return self._home
        if target not in self._reached:
            self._reached.setdefault(target, await self._reach(target))
        return self._reached[target]

    def at(self, target: TargetKey) -> Cloud:
        """For a target that a plan or a record has led to already."""
        return self._reached[target] if isinstance(target, Target) else self._home

    def key_of(self, cloud: Cloud) -> Target | None:
        return next((target for target, reached in self._reached.items() if reached is cloud), None)

    async def _reach(self, target: Target) -> Cloud:
        """An entry that the environment no longer names may be there under another name."""
        named = self.entries() if target.cloud else ()
        failures = []
        for entry in (target.cloud, *(() if target.cloud in named else named)):
            try:
                cloud = await self._log_in(entry, target.region)
            except HotplateError as error:
                failures.append(error)
                continue
            if target.project in (None, cloud.project_id):
                return cloud
            failures.append(
                Refused(
                    f"cloud '{entry}' now leads to project {cloud.project_id}, "
                    f"but the objects were made in project {target.project}",
                    hint="put that entry of clouds.yaml back; to move them, add the new cloud under another name",
                )
            )
        raise failures[0]

    async def _log_in(self, entry: str | None, region: str | None) -> Cloud:
        if entry is None:
            return await self._clouds.connect(self._name, self._credentials, region)
        if self._home.route.stand_in and not is_sandbox(entry):
            raise Refused(f"a stack in the sandbox cannot reach cloud '{entry}'")
        return await self._clouds.connect(entry, region=region, is_foreign=True)
