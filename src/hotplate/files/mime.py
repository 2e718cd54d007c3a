"""Several scripts and configs as one piece of user data. The same parts always give the same text."""

import hashlib
import os
from collections.abc import Iterable, Iterator

from hotplate.model.values import Json

Piece = tuple[str, str | None, str | None]  # text, subtype and file name


def pieces_of(message: str) -> Iterator[Piece]:
    import email

    for part in email.message_from_bytes(message.encode(errors="surrogateescape")).walk():
        if isinstance(data := part.get_payload(decode=True), bytes):
            yield data.decode(errors="replace"), part.get_content_subtype(), part.get_filename()


def bundle(parts: Iterable[Json]) -> str:
    """Each part has `config`, and may have `subtype` and `filename`. One of `type` multipart is spliced in."""
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText

    pieces: list[Piece] = []
    for part in parts:
        if part.get("type") != "multipart":
            pieces.append((part["config"], part.get("subtype"), part.get("filename")))
        elif part["config"]:
            pieces += pieces_of(part["config"])
    # Made from the content, so that it is always the same and can never occur inside.
    message = MIMEMultipart(boundary="=" * 4 + hashlib.sha256(repr(pieces).encode()).hexdigest()[:24])
    for text, subtype, filename in pieces:
        subtype = subtype or os.path.splitext(filename or "")[0] or "plain"
        piece = MIMEText(text, subtype, "us-ascii" if text.isascii() else "utf-8")
        if filename:
            piece.add_header("Content-Disposition", "attachment", filename=filename)
        message.attach(piece)
    return message.as_string()
