"""What must work alike on every backing store, and however a host is reached. `lxc` is the judge."""

import os
import random


def check_snapshots(lxc, cloud, name):
    """`name` is running."""
    lxc.attach(name, "sh", "-c", "echo one >/data; chown 12:34 /data; ln /data /link; rm /origin")
    cloud.run("snapshot", name, "--name", "first", "--yes")
    assert lxc.state(name) == "RUNNING" and lxc.tool("snapshot", name, "-L").stdout.startswith("first ")
    lxc.attach(name, "sh", "-c", "echo two >/data; touch /later /origin")
    cloud.run("restore", name, "first", "--yes", "--allow-data-loss")
    seen = lxc.attach(name, "sh", "-c", "cat /data; stat -c '%u:%g %h' /data; ls /later /origin", check=False)
    assert seen == "one\n12:34 2"


def check_transfers(lxc, cloud, name, folder, size):
    data = random.Random(size).randbytes(size)
    (site := folder / "it's $(a) site").mkdir()
    (site / ".hidden").mkdir()
    (site / ".hidden/big").write_bytes(data)
    (site / "run me").write_text("#!/bin/sh\necho ran\n")
    (site / "run me").chmod(0o750)
    os.chown(site / "run me", 12, 34)
    (site / "link").symlink_to("/etc/passwd")
    cloud.run("push", name, site, "/srv/")
    inside = f"/srv/{site.name}"
    look = 'cd "$0"; "./run me"; stat -c "%u %a" "run me"; readlink link; ls -A /srv'
    assert lxc.attach(name, "sh", "-c", look, inside) == f"ran\n0 750\n/etc/passwd\n{site.name}"
    cloud.run("pull", name, f"{inside}/.hidden/big", folder)
    assert (folder / "big").read_bytes() == data
    lxc.attach(name, "rm", f"{inside}/.hidden/big")
    cloud.run("pull", name, inside, back := folder / "back")
    assert (
        sorted(os.listdir(back)) == [".hidden", "link", "run me"]
        and os.readlink(back / "link") == "/etc/passwd"
    )
    assert (back / "run me").stat().st_mode & 0o777 == 0o750 and lxc.attach(name, "ls", "-A", "/tmp") == ""
