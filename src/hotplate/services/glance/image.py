from collections.abc import Mapping

from hotplate.cloud.collection import Remote
from hotplate.model.declaration import reads
from hotplate.model.fields import updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from .base import BaseImage


class Image(BaseImage, name="OS::Glance::Image"):
    """The older form of OS::Glance::WebImage. The bytes are copied into Glance, through its v2 API."""

    example = "location: https://example.org/debian-12.qcow2\ndisk_format: qcow2\ncontainer_format: bare"

    is_public: bool = updates(False, wire=None, doc="Whether every project may use it. For administrators.")

    @property
    def _visibility(self) -> Json:
        return {"visibility": "public" if self.is_public else "private"}

    @reads("is_public")
    def read_is_public(self, live: Remote) -> bool:
        return bool(live.found["visibility"] == "public")

    def request_body(self, live: Remote) -> Json:
        return super().request_body(live) | self._visibility

    def changes(self, live: Remote, diffs: Mapping[str, Diff]) -> Json:
        return super().changes(live, diffs) | (self._visibility if "is_public" in diffs else {})
