from collections.abc import Iterable
from typing import Any

from hotplate.files import mime
from hotplate.model.coerce import Complaint
from hotplate.model.fields import Shape, option, updates
from hotplate.model.values import NotKnownYet, has_unknown
from .configs import GROUP, UNGROUPED, Config


def one_line(text: str) -> None:
    if not text.isprintable():
        raise ValueError("must be one line of text")


class Part(Shape):
    config: str = option(required=True, doc="Text, or get_resource of a config.")
    filename: str = option(valid=one_line)
    type: str = option("text", choices=("text", "multipart"), doc="With multipart, its parts are spliced in.")
    subtype: str = option(
        valid=one_line, doc="Such as x-shellscript. By default, cloud-init goes by the first line."
    )


class MultipartMime(Config, name="OS::Heat::MultipartMime"):
    """Several configs or scripts as one piece of user data."""

    example = 'parts:\n  - config: "#cloud-config\\npackages: [nginx]"\n  - config: "#!/bin/sh\\necho hello"'

    parts: list[Part] = updates([], affects=["config"])
    group: str = updates(UNGROUPED, doc=GROUP)

    def check(self) -> Iterable[Complaint]:
        import email

        yield from super().check()
        for at, part in enumerate(self.parts):
            is_spliced = isinstance(part.config, str) and part.config and part.type == "multipart"
            if is_spliced and not email.message_from_string(part.config).is_multipart():
                yield Complaint(
                    ("parts", at, "type"), "is multipart, but the config is not", "remove the type"
                )

    def render(self) -> Any:
        parts = [part.raw for part in self.parts]
        if has_unknown(parts):
            raise NotKnownYet
        return mime.bundle(parts)
