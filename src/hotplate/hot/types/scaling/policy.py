import math
import secrets
from collections.abc import Iterable
from urllib.parse import quote

from hotplate.model.abilities import Adoptable, Guarded
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute
from hotplate.model.fields import replaces, updates
from hotplate.model.live import HeatOrigin, LiveObject
from hotplate.model.peers import UNSERVED
from hotplate.model.values import Json, has_unknown
from ...schemas import SCALING_POLICY
from ..local import LocalResource

CHANGE, EXACT, PERCENT = "change_in_capacity", "exact_capacity", "percent_change_in_capacity"
KEY = "key"  # in the memo
KEY_BYTES = 24


class ScalingPolicy(LocalResource, Guarded, Adoptable, name=SCALING_POLICY):
    """Resizes an OS::Heat::AutoScalingGroup when it is signalled: at its URLs, or by `hotplate signal`."""

    is_read_afresh = True  # its URLs follow the server's address, and its own
    example = "auto_scaling_group_id: {get_resource: group}\nadjustment_type: change_in_capacity\nscaling_adjustment: 1"

    auto_scaling_group_id: str = replaces(required=True, doc="get_resource of a group of the same stack.")
    adjustment_type: str = updates(required=True, choices=(CHANGE, EXACT, PERCENT))
    scaling_adjustment: float = updates(required=True, doc="Members to add, the size, or a percentage.")
    min_adjustment_step: int | None = updates(min=0, doc="The fewest members that a percentage comes to.")
    cooldown: float | None = updates(
        doc="For how many seconds after it has scaled the group takes no signal. By default, the group's."
    )

    def check(self) -> Iterable[Complaint]:
        if has_unknown(self.adjustment_type) or self.adjustment_type == PERCENT:
            return
        if self.min_adjustment_step is not None:
            yield Complaint(("min_adjustment_step",), f"only goes with the adjustment_type {PERCENT}")
        if not has_unknown(self.scaling_adjustment) and self.scaling_adjustment % 1:
            yield Complaint(("scaling_adjustment",), "must be a whole number, unless it is a percentage")

    def adjusted(self, size: int) -> int:
        """What it makes of a group's size, before the group's limits."""
        if self.adjustment_type != PERCENT:
            return int(self.scaling_adjustment) + (size if self.adjustment_type == CHANGE else 0)
        share = size * self.scaling_adjustment / 100
        step = max(math.floor(abs(share)), int(share != 0), self.min_adjustment_step or 0)
        return size + step if share > 0 else size - step

    def makes_secret(self) -> bool:
        return True

    async def create(self, live: LiveObject) -> None:
        live.memo[KEY] = secrets.token_urlsafe(KEY_BYTES)
        await super().create(live)

    async def take_from_heat(self, live: LiveObject, origin: HeatOrigin) -> None:
        live.memo[KEY] = secrets.token_urlsafe(KEY_BYTES)
        live.warn("what has Heat's URLs for it goes on calling Heat, until the next apply gives it new ones")

    def show(self, live: LiveObject) -> Json:
        return {}

    @attribute("alarm_url", secret=True)
    async def alarm_url(self, live: LiveObject) -> str:
        """A POST to it signals the policy, with no token. Replacing the policy revokes it."""
        urls = live.peers.signal_urls
        return f"{urls.alarm}/{live.memo[KEY]}" if urls else _unserved(live, "alarm")

    @attribute("signal_url")
    async def signal_url(self, live: LiveObject) -> str:
        """The same, for a caller with a Keystone token."""
        urls = live.peers.signal_urls
        path = f"resources/{quote(live.address, safe='')}/signal"
        return f"{urls.stack}/{path}" if urls else _unserved(live, "signal")


def _unserved(live: LiveObject, role: str) -> str:
    return f"{UNSERVED}{live.stack}/{quote(live.address, safe='')}/{role}"
