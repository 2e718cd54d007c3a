import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

from hotplate.model.coerce import Complaint
from hotplate.model.fields import Shape, option, updates

from .configs import FOR_DEPLOYMENTS, Config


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
    group: str = updates("Heat::Ungrouped", doc=FOR_DEPLOYMENTS)

    def check(self) -> Iterable[Complaint]:
        import email

        yield from super().check()
        for at, part in enumerate(self.parts):
            is_known = isinstance(part.config, str) and part.config
            if (
                is_known
                and part.type == "multipart"
                and not email.message_from_string(part.config).is_multipart()
            ):
                yield Complaint(
                    ("parts", at, "type"), "is multipart, but the config is not", "remove the type"
                )

    def _pieces(self) -> Iterator[tuple[str, str | None, str | None]]:
        import email

        for part in self.parts:
            if part.type != "multipart":
                yield part.config, part.subtype, part.filename
            elif part.config:
                for inner in email.message_from_bytes(part.config.encode()).walk():
                    if isinstance(data := inner.get_payload(decode=True), bytes):
                        yield data.decode(errors="replace"), inner.get_content_subtype(), inner.get_filename()

    def render(self) -> Any:
        from email.mime.multipart import MIMEMultipart
        from email.mime.text import MIMEText

        pieces = list(self._pieces())
        # Made from the content, so that it is always the same and can never occur inside.
        message = MIMEMultipart(boundary="=" * 4 + hashlib.sha256(repr(pieces).encode()).hexdigest()[:24])
        for text, subtype, filename in pieces:
            subtype = subtype or os.path.splitext(filename or "")[0] or "plain"
            part = MIMEText(text, subtype, "us-ascii" if text.isascii() else "utf-8")
            if filename:
                part.add_header("Content-Disposition", "attachment", filename=filename)
            message.attach(part)
        return message.as_string()
