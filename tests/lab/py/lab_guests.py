"""Runs QEMU for each folder in data/guests that has a file `power`. `lab_nova.py` keeps those folders."""

import contextlib
import json
import re
import subprocess
import sys
import time
import traceback
from pathlib import Path

DATA, IMAGE, SWIFT = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
# All but the first line only save emulated work. Fixed addresses let QEMU reuse the code that it has translated.
KERNEL_OPTIONS = (
    f"root=/dev/nvme0n1 rootwait rw init=/usr/local/sbin/boot console=ttyS0 panic=-1 SWIFT_PORT={SWIFT}"
    " quiet norandmaps nokaslr mitigations=off init_on_alloc=0 cryptomgr.notests apparmor=0 audit=0"
    " no_timer_check tsc=reliable nowatchdog"
)
NETWORK = (
    "user,model=virtio-net-pci,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:0-:22,hostfwd=tcp:127.0.0.1:0-:80,"
    f"guestfwd=tcp:10.0.2.100:{SWIFT}-cmd:socat STDIO TCP:127.0.0.1:{SWIFT}"
)


def boot(folder):
    disk = folder / "disk.qcow2"
    if not disk.exists():
        base = ["-F", "raw", "-b", (IMAGE / "disk").resolve()]
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *base, disk], check=True)
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64,+rdrand", "-m", "512", "-uuid", folder.name),
        *("-nodefaults", "-display", "none", "-no-reboot", "-monitor", "stdio", "-nic", NETWORK),
        *("-kernel", IMAGE / "kernel", "-append", KERNEL_OPTIONS),
        *("-serial", f"file:{DATA}/console/{folder.name}"),
        *("-drive", f"id=root,if=none,cache=unsafe,format=qcow2,file={disk}"),
        *("-drive", f"id=config,if=none,readonly=on,format=raw,file={folder}/drive.iso"),
        *("-device", "nvme,drive=root,serial=root,id=disks", "-device", "nvme-ns,drive=config,bus=disks"),
    ]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def publish_ports(folder, qemu):
    """QEMU picks them itself, so that nothing else can take one first."""
    print("info usernet", file=qemu.stdin, flush=True)
    ports = {}
    for line in qemu.stdout:
        if forward := re.search(r"HOST_FORWARD.* 127\.0\.0\.1 +(\d+) +\S+ +(\d+)", line):
            ports[forward[2]] = int(forward[1])
        if len(ports) == 2:
            break
    replace(DATA / "health" / folder.name, f"port {ports['80']}\n")
    replace(folder / "ports", json.dumps(ports))


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def ordered():
    """Each boot that is wanted now, as its folder and its name."""
    for power in DATA.glob("guests/*-*/power"):
        yield power.parent, power.read_text()


def follow(running):
    wanted = set(ordered())
    for order in running.keys() - wanted:
        qemu = running.pop(order)
        qemu.terminate()  # it writes out the disk's tables first
        qemu.communicate()
        replace(DATA / "health" / order[0].name, "down\n")  # another program may get its port
    for order in wanted - running.keys():
        running[order] = boot(order[0])
        try:
            publish_ports(order[0], running[order])
        except (OSError, KeyError):  # QEMU has failed, or the server is gone already
            traceback.print_exc()


def main():
    (DATA / "health").mkdir(exist_ok=True)
    running = {}
    while True:
        # Nova may take a folder away at any moment.
        with contextlib.suppress(FileNotFoundError, subprocess.CalledProcessError):
            follow(running)
        time.sleep(0.2)


main()
