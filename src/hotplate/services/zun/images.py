"""The form of an image's reference. Zun parses it so for every driver, and never recovers from a bad one."""

from hotplate.model.fields import matching

_LABEL = r"[a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*"
_PART = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
_DIGEST = "|".join(f"sha{bits}:[a-fA-F0-9]{{{bits // 4}}}" for bits in (256, 384, 512))

valid_reference = matching(
    rf"({_LABEL}(\.{_LABEL})*(:[0-9]+)?/)?{_PART}(/{_PART})*(:\w[\w.-]{{0,127}})?(@({_DIGEST}))?",
    "'{}' must be [REGISTRY/]NAME[:TAG][@DIGEST], with only lower-case letters, digits and ._-/ in NAME",
)
