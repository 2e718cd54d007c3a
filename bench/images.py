"""The memory that unpacking and converting a large image take. The sandbox's own counts too, as it is in the process."""

import argparse
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from bench.measure import hotplate, verdict
from tests.support.sshd import need_packages
from tests.support.web import Web

PART_MIB = 128


def packed_zeros(mebibytes):
    """With the dictionary of `xz -9`, the largest that any of the four packers' own levels needs."""
    # In a process of its own, since a child starts with its parent's peak of memory.
    need_packages("xz-utils")
    pack = f"head -c {PART_MIB}M /dev/zero | xz --lzma2=preset=0,dict=64MiB"
    part = subprocess.check_output(pack, shell=True)
    return part * (mebibytes // PART_MIB)


def empty_qcow2(folder, mebibytes):
    need_packages("qemu-utils")
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", folder / "disk", f"{mebibytes}M"], check=True)
    return (folder / "disk").read_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image-mib", type=int, default=2048)
    mebibytes = parser.parse_args().image_mib
    with tempfile.TemporaryDirectory() as name, closing(Web()) as web:
        folder = Path(name)
        jobs = {
            "unpack": f"location: '{web.serve('/disk.xz', packed_zeros(mebibytes))}'",
            "convert": f"location: '{web.serve('/disk.qcow2', empty_qcow2(folder, mebibytes))}', convert: raw",
        }
        for verb, arguments in jobs.items():
            (path := folder / "image.sls").write_text(f"{verb}: {{glancev2.image_present: [{arguments}]}}")
            sandbox = {"HOTPLATE_SANDBOX": str(folder / "sandbox.db")}
            seconds, peak = hotplate("salt", "apply", path, "--os-cloud", "sandbox", **sandbox)
            verdict(f"memory to {verb} {mebibytes} MiB, in {seconds:.0f} s", peak, 150, " MiB")


if __name__ == "__main__":
    main()
