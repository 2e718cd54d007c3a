"""What a file is, by its first bytes. Glance takes the declared format on trust, and the image then cannot boot."""

import re
from collections.abc import Mapping
from typing import Any

from hotplate.model.errors import OperationError

HEAD = 512  # bytes that are enough to tell
_DISKS = {
    "qcow2": rb"QFI\xfb",
    "vmdk": rb"KDMV|# Disk DescriptorFile",
    "vhdx": rb"vhdxfile",
    "vhd": rb"conectix",
    "vdi": rb".{64}\x7f\x10\xda\xbe",
}
_PACKED = {
    "xz": rb"\xfd7zXZ\x00",
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a frame to skip
    "zip": rb"PK\x03\x04",
    "tar": rb".{257}ustar",
}
SUFFIXES = {"xz": "xz", "gzip": "gz", "bzip2": "bz2", "zstd": "zst"}  # of what is unpacked on the way
_PAGE = rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--)"
# A kernel or a ramdisk is often compressed, and these containers are archives.
_MAY_BE_PACKED = {"aki", "ari", "compressed", "ova", "docker"}


def _which(start: bytes, patterns: Mapping[str, bytes]) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, start, re.DOTALL)), None)


def packing_of(start: bytes) -> str | None:
    return _which(start, _PACKED)


def disk_format_of(start: bytes) -> str | None:
    """None for raw, and for any other that has no header."""
    return _which(start, _DISKS)


def expected_of(image: Mapping[str, Any], disk_format: str | None) -> str | None:
    """The format to check the bytes against, unless they are meant to be packed."""
    return None if {image.get("container_format"), disk_format} & _MAY_BE_PACKED else disk_format


def refuse_misfit(start: bytes, disk_format: str | None, name: str, *, is_fetched: bool = False) -> None:
    """Glance's own refusal of a wrong format comes late, and after an import it gives no reason."""
    if re.match(_PAGE, start):
        raise OperationError(
            f"{name} is a web page, not a disk image", hint="give the address of the file itself"
        )
    if disk_format is None:
        return
    if packing := packing_of(start):
        hint = "unpack it first"
        if is_fetched and packing in SUFFIXES:
            hint = f"to have it unpacked on the way, end the URL in #.{SUFFIXES[packing]} and give no import_method"
        raise OperationError(f"{name} is packed with {packing}, and not a {disk_format} image", hint=hint)
    if (actual := disk_format_of(start)) and disk_format not in (actual, "ami"):
        raise OperationError(
            f"{name} is a {actual} image, not {disk_format}",
            hint=f"set disk_format: {actual}, which in glancev2.image_present is one of image_properties",
        )
    if disk_format == "qcow2" and not actual:
        raise OperationError(f"{name} is not a qcow2 image", hint="correct disk_format")
