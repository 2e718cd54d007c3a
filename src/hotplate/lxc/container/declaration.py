"""What can be said about a container. The names are those of a salt-cloud profile, wherever it has one."""

from typing import Any

from hotplate.model.fields import Shape, option, updates
from . import limits, values

BACKINGS = ("dir", "loop", "lvm", "btrfs", "zfs", "overlay")
SOURCES = ("template", "tarball", "clone_from")


class Declaration(Shape):
    name: str = option(required=True, valid=values.container_name)
    path: str = option(valid=values.folder, doc="The folder that holds it. By default, LXC's.")
    profile: str = option(doc="The profile that describes it. Without one, only `state` counts.")
    maps: list[str] = option(doc="The maps that have it, besides any that it remembers.")
    former_map: str = option(doc="A map that it is to forget.")

    # These count only when it is made. Changing them never replaces a container by itself.
    template: str = option(valid=values.template)
    options: dict[str, Any] = option(doc="Flags for the template.")
    tarball: str = option(valid=values.tarball)
    clone_from: str = option(valid=values.container_name)
    is_snapshot: bool = option(name="snapshot", doc="A clone that shares its base's files.")
    backing: str = option(choices=BACKINGS)
    size: str = option(valid=values.size)
    fstype: str = option(valid=values.word)
    vgname: str = option(valid=values.word)
    lvname: str = option(valid=values.word)
    thinpool: str = option(valid=values.word)
    zfsroot: str = option(valid=values.word)

    state: str = updates(choices=("running", "stopped", "frozen"))
    autostart: bool = updates()
    memory: int = updates(min=0, max=2**40, doc="In MB. 0 is no limit.")
    cpu: int = updates(min=0, doc="How many cores it may use. 0 is all.")
    cpuset: str = updates(valid=limits.cores)
    cpushare: int = updates(min=0, max=262144, doc="Its weight, where 1024 is usual. 0 is the default.")
    interfaces: dict[str, Any] = updates(doc="By name: the settings under lxc.net.N, or `disable`.")
    lxc_conf: dict[str, list[str]] = updates()
    lxc_conf_unset: list[str] = updates(valid=values.config_key)

    dnsservers: list[str] = updates(valid=values.address)
    searchdomains: list[str] = updates(valid=values.domain)
    users: list[str] = updates(valid=values.user)
    password: str = updates(secret=True, valid=values.line, doc="For root and `users`.")
    password_encrypted: bool = option()

    file_map: dict[str, str] = option(doc="For each file or folder here, its path inside.")
    inline_script: list[str] = option(valid=values.script)

    minion: dict[str, Any] = updates(doc="The minion's configuration. With it, the container is enrolled.")
    approve_key: bool = option()
    pub_key: str = option()
    priv_key: str = option(secret=True)
    keysize: int = option(min=2048, max=8192)
    install: bool = option(doc="Run the bootstrap script if Salt is not inside.")
    force_install: bool = option(doc="Run it even if Salt is.")
    script: str = option(valid=values.line)
    script_args: str = option(valid=values.line)
    bootstrap_shell: str = option(valid=values.line)
    bootstrap_delay: float = option(min=0, max=86400)

    @property
    def source(self) -> str | None:
        return self.template or self.tarball or self.clone_from

    @property
    def limits(self) -> dict[str, int | str]:
        return {name: self.raw[name] for name in limits.LIMITS if self.raw.get(name) is not None}
