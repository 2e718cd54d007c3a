"""An archive from a container is whatever its owner wants it to be."""

import io
import os
import tarfile

import pytest

from hotplate.lxc.container.download import unpack
from hotplate.model.errors import OperationError


def unpacked(folder, *members):
    with tarfile.open(folder / "archive", "w") as archive:
        for name, kind, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode = kind, link, 0o6777
            archive.addfile(member, io.BytesIO())
    return list(unpack(folder / "archive", folder / "copy"))


@pytest.mark.parametrize("name", ["../out", "{}/out", "link/out", "link/../../out"])
def test_nothing_is_written_outside(name, tmp_path):
    with pytest.raises(OperationError, match="outside the folder"):
        unpacked(tmp_path, ("link", tarfile.SYMTYPE, ".."), (name.format(tmp_path), tarfile.REGTYPE, ""))
    assert sorted(os.listdir(tmp_path)) == ["archive", "copy"]


def test_devices_foreign_links_and_special_modes_stay_behind(tmp_path):
    members = [("./file", tarfile.REGTYPE, ""), ("same", tarfile.LNKTYPE, "./file")]
    notices = unpacked(
        tmp_path, *members, ("disk", tarfile.BLKTYPE, ""), ("theirs", tarfile.LNKTYPE, "../archive")
    )
    assert [notice.split()[0] for notice in notices] == ["disk", "theirs"]
    status = (tmp_path / "copy/same").stat()
    assert (status.st_mode & 0o7777, status.st_nlink) == (0o755, 2)
