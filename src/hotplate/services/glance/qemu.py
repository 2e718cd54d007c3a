"""Converting a disk to raw. qemu-img reads any file of this machine that a disk names, so such a disk is refused."""

import json
import shutil
import subprocess
from typing import IO

from hotplate.model.errors import InputError, OperationError
from hotplate.model.values import Json

_DRIVERS = {"vhd": "vpc"}
_WHOLE_VMDKS = ("monolithicSparse", "streamOptimized")
_QCOW2_DATA_FILE = 0b100  # among the incompatible features
_VHD_DIFFERENCING = 4


def require() -> None:
    if not shutil.which("qemu-img"):
        raise InputError(
            "convert: needs the program qemu-img", hint="install it; Debian has it in qemu-utils"
        )


def _naming(name: str, what: str) -> OperationError:
    return OperationError(
        f"{name} names {what}, so it is not converted", hint="give an image that is whole in one file"
    )


def refuse_by_header(start: bytes, disk_format: str, name: str) -> None:
    """Some versions of qemu-img open a data file even to describe the disk."""

    def number(at: int, size: int) -> int:
        return int.from_bytes(start[at : at + size], "big")

    if (disk_format == "qcow2" and number(8, 8)) or (
        disk_format == "vhd" and number(60, 4) == _VHD_DIFFERENCING
    ):
        raise _naming(name, "a backing file")
    if disk_format == "qcow2" and number(4, 4) >= 3 and number(72, 8) & _QCOW2_DATA_FILE:
        raise _naming(name, "a data file")
    if disk_format == "vmdk" and not start.startswith(b"KDMV"):
        raise _naming(name, "a data file")


class Conversion:
    """The files are passed by descriptor. They have no names, so that nothing is left of them after a kill."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._process: subprocess.Popen[str] | None = None

    def to_raw(self, disk: IO[bytes], disk_format: str, raw: IO[bytes]) -> None:
        descriptors = disk.fileno(), raw.fileno()
        source, target = (f"/dev/fd/{descriptor}" for descriptor in descriptors)
        driver = ("-f", _DRIVERS.get(disk_format, disk_format))
        facts = json.loads(self._run(descriptors, "info", "--output=json", *driver, source))
        self._refuse_by_facts(facts, source)
        self._run(descriptors, "convert", *driver, "-O", "raw", source, target)

    def stop(self) -> None:
        if self._process:
            self._process.kill()

    def _refuse_by_facts(self, facts: Json, path: str) -> None:
        details = facts.get("format-specific", {}).get("data", {})
        if facts.get("backing-filename"):
            raise _naming(self._name, "a backing file")
        if (
            details.get("data-file")
            or any(extent["filename"] != path for extent in details.get("extents", ()))
            or (facts["format"] == "vmdk" and details.get("create-type") not in _WHOLE_VMDKS)
        ):
            raise _naming(self._name, "a data file")

    def _run(self, descriptors: tuple[int, int], *words: str) -> str:
        with subprocess.Popen(
            ["qemu-img", *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=descriptors,
            errors="replace",
        ) as self._process:
            output, complaint = self._process.communicate()
        if code := self._process.returncode:
            reason = " ".join(complaint.split()).removeprefix("qemu-img: ") or f"it ended with {code}"
            raise OperationError(f"qemu-img could not convert {self._name}: {reason}")
        return output
