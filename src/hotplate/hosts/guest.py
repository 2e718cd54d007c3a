"""A cloud's guest over SSH. It is trusted only by a key from its console, or by known_hosts."""

import re
import tempfile
from collections.abc import Sequence

from .ssh import SshHost

ALIAS = "hotplate-guest"
CONNECT_SECONDS = 15
_BLOCK = re.compile(r"-----BEGIN SSH HOST KEY KEYS-----(.*?)-----END SSH HOST KEY KEYS-----", re.DOTALL)
_KEY = re.compile(r"\b(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+) AAAA[0-9A-Za-z+/]+=*")


def host_keys(console: str) -> list[str]:
    """The last that cloud-init printed. Elsewhere on a console there are the keys of users."""
    return _KEY.findall("".join(_BLOCK.findall(console)[-1:]))


class GuestHost(SshHost):
    """With no `keys`, known_hosts must have it. Each instance tries to connect once."""

    has_timeout = False

    def __init__(self, name: str, keys: Sequence[str]) -> None:
        super().__init__(name, sudo=False, at_once=1, patience=CONNECT_SECONDS)
        # Whatever the user's config says: with these, ssh asks nothing, learns nothing and skips nothing.
        self.settings = [
            "StrictHostKeyChecking=yes",
            "NoHostAuthenticationForLocalhost=no",
            "UpdateHostKeys=no",
            "ForwardAgent=no",
        ]
        self._known = tempfile.NamedTemporaryFile("w", prefix="hotplate-known-") if keys else None  # noqa: SIM115
        if self._known:
            self._known.write("".join(f"{ALIAS} {key}\n" for key in keys))
            self._known.flush()
            self.settings += [
                f'UserKnownHostsFile="{self._known.name}"',
                f"HostKeyAlias={ALIAS}",
                "GlobalKnownHostsFile=none",
                "CheckHostIP=no",
            ]

    async def leave(self) -> None:
        await self.close()
        if self._known:
            self._known.close()
