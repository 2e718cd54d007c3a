"""The server of a deployment, and which way leads to it."""

import shlex
import shutil
from typing import Any

from hotplate.cloud import Cloud
from hotplate.files import reach
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, Refused
from hotplate.model.fields import Effect
from hotplate.model.live import CONTENTS, LiveObject
from hotplate.model.markers import Marker
from hotplate.model.values import Json, NotKnownYet, Unknown
from hotplate.services.nova.server import status
from hotplate.services.swift import mailbox, polling

# In a deployment's memo.
ERASURES = "erasures"  # those of its server when its latest run began
KEYS = "host keys"  # its server's, since a console keeps only its end
BY_SSH = "have it pushed over SSH, by giving an environment with: hotplate: {{ssh: {{{0}: {{user: USER}}}}}}"


@dataclass(frozen=True)
class Way:
    """Exactly one of the two. `place` is empty while its server has yet to be made."""

    place: Json | None = None
    login: Json | None = None

    def __str__(self) -> str:
        return "through Swift, by the guest's agent" if self.login is None else "over SSH"


class Guest:
    def __init__(self, deployment: LiveObject, server_id: Any) -> None:
        self._deployment, self.id = deployment, server_id
        self.live = deployment.neighbour(server_id) if isinstance(server_id, str) else None
        self.cloud: Cloud = (self.live or deployment).target  # the server's, in whichever region that is
        if self.live and polling.FIELDS[0] not in self.live.resource.fields:
            raise InputError(f"server: {self.live.address} is not a server")
        self.resource: Any = deployment.peers.wanted.get(server_id) or (self.live and self.live.resource)
        origin = server_id.origin if isinstance(server_id, Unknown) else None
        self.address = self.live.address if self.live else origin or ""

    def __str__(self) -> str:
        return self.address or f"server {self.id}"

    @property
    def is_in_nova(self) -> bool:
        return not (self.resource and self.resource.local)

    @property
    def polls_heat(self) -> bool:
        return bool(self.live and polling.POLLS_HEAT in self.live.memo)

    @property
    def erasures(self) -> int:
        count: int = self.live.memo.get(polling.ERASED, 0) if self.live else 0
        return count

    @property
    def will_be_erased(self) -> bool:
        effects = self._deployment.peers.effects.get(self.id, {})
        return CONTENTS not in effects and Effect.REBUILD in effects.values()

    def refuse_if_off(self) -> None:
        """As it was last read. No apply switches a server on."""
        if (
            self.live
            and self.live.body
            and (verb := status.WAKING.get(now := status.status_of(self.live.body)))
        ):
            hint = f"first run `openstack server {verb} {self.live.id}`"
            raise Refused(f"it cannot be run: {self} is {now}", hint=hint)

    def login(self) -> Json | None:
        login = polling.ssh_login(self._deployment.peers.directives, self.address, self._deployment.address)
        user = self.resource and self.resource.raw.get("admin_user")
        return {"user": user, **login} if login is not None and isinstance(user, str) and user else login

    async def way(self, *, planning: bool = False) -> Way:
        """Raises if there is none."""
        login = self.login()
        if login is None or self.cloud.route.caveat("agents"):
            try:
                return Way(place=await self._place(planning))
            except (InputError, Refused):
                if login is None:
                    raise
        reach.refuse_if_confined("use SSH", hint="let the guest's agent poll Swift")
        if not (self.is_in_nova or login.get("host")):
            raise InputError(f"ssh: {self} is not in the cloud, so its entry needs a `host`")
        if not (shutil.which("ssh") or self.cloud.route.caveat("agents")):
            raise Refused(
                "it is to be pushed over SSH, and there is no ssh here", hint="install OpenSSH's client"
            )
        return Way(login=login)

    async def _place(self, planning: bool) -> Json:
        by_ssh = BY_SSH.format(f'"{self.address or self._deployment.address}"')
        if not await mailbox.is_usable(self.cloud):
            raise Refused(
                "there is no way to its guest: this project has no Swift for an agent to poll", hint=by_ssh
            )
        if self.live and polling.is_open(self.live):
            await polling.confirm_home(self.live)
            return dict(self.live.memo[polling.PLACE])
        if isinstance(self.id, Unknown) and not self.resource:
            return {}
        if not (self.live and self.live.marker) and isinstance(self.id, str):
            return await self._of_another_stack(by_ssh)
        form = self.resource.raw.get("user_data_format", "SOFTWARE_CONFIG")
        if isinstance(form, Unknown):
            raise NotKnownYet
        if form != "SOFTWARE_CONFIG":
            hint = f"set that, which replaces a server that exists; or {by_ssh}"
            raise InputError(f"server: {self} must have user_data_format SOFTWARE_CONFIG", hint=hint)
        is_rebuilt = self.will_be_erased and not self.resource.raw.get("personality")
        is_opened = "software_config_transport" in self._deployment.peers.effects.get(self.id, ())
        if planning and (not self.live or is_rebuilt or is_opened):
            return {}
        raise Refused(
            f"there is no way to its guest: {self} "
            + ("still polls Heat" if self.polls_heat else "was made with nothing for an agent to poll"),
            hint=f"{by_ssh}; or make the server anew with --replace {shlex.quote(self.address)}; or change its "
            "software_config_transport to POLL_TEMP_URL, and give its agent the attribute os_collect_config",
        )

    async def _of_another_stack(self, by_ssh: str) -> Json:
        body = await status.get(self.cloud, self.id)
        if body is None:
            raise InputError(f"server: there is no server with the id '{self.id}'")
        if marker := Marker.find(*body.get("tags") or ()):
            place = mailbox.usual_place(marker)
            if await mailbox.Mailbox(self.cloud, place).read():
                return place
        raise Refused(
            f"there is no way to its guest: {self} polls nothing that Hotplate knows of", hint=by_ssh
        )

    async def look(self) -> Json | None:
        """The server as Nova has it now. Those that are asked for together cost one request."""

        async def fetch(ids: list[str]) -> list[Json | None]:
            marker = self._deployment.marker
            bodies = await status.fetch(
                self.cloud, list(dict.fromkeys(ids)), marker.stack if marker else None
            )
            return [bodies[each] for each in ids]

        body: Json | None = await self.cloud.batcher.join("guests", self.id, fetch, most=10_000)
        return body

    async def why_silent(self, *, needs_address: bool = False) -> str | None:
        """Why it surely cannot answer."""
        if not self.is_in_nova:
            return None
        body = await self.look()
        if body is None or body.get(status.TASK) == "deleting":
            return f"{self} is gone"
        now = status.status_of(body)
        if now in (*status.WAKING, "ERROR", "SOFT_DELETED"):
            return f"{self} is {now}"
        had_network = self.resource and self.resource.raw.get("networks") != [{"allocate_network": "none"}]
        is_cut_off = needs_address and had_network and not any(body.get("addresses", {}).values())
        return f"{self} has no address any more" if is_cut_off else None
