"""How the two ends of a tunnel agree on keys, and protect its traffic."""

from collections.abc import Mapping

from hotplate.cloud.collection import Remote
from hotplate.model.errors import InputError
from hotplate.model.fields import Effect, Shape, option, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from .. import extension
from .base import as_declared
from .vpn import CONNECTIONS, IKE_POLICIES, IKE_POLICY, IPSEC_POLICIES, IPSEC_POLICY, Freezing

IS_USED = "(is used)"
MODES = ["", "-ctr", *(f"-{mode}-{tag}" for mode in ("ccm", "gcm") for tag in (8, 12, 16))]
CIPHERS = ["3des", *(f"aes-{bits}{mode}" for mode in MODES for bits in (128, 192, 256))]


class Lifetime(Shape):
    units: str = option("seconds", choices=["seconds", "kilobytes"], doc="Neutron takes only seconds.")
    value: int = option(3600, min=60)


class Policy(Freezing):
    auth_algorithm: str | None = replaces(
        choices=["sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac"],
        doc="A new one has sha256 by default, where Heat gives sha1.",
    )
    encryption_algorithm: str = updates(
        "aes-128",
        choices=CIPHERS,
        requires={cipher: extension("vpn-aes-ctr") for cipher in CIPHERS if cipher.endswith("ctr")},
    )
    pfs: str = updates("group5", choices=[f"group{number}" for number in (2, 5, *range(14, 32))])
    lifetime: Lifetime = updates({"units": "seconds", "value": 3600})

    exposes = as_declared("name description auth_algorithm encryption_algorithm pfs lifetime")

    async def read_more(self, live: Remote) -> None:
        live.note({IS_USED: bool(await CONNECTIONS.where(live.cloud, f"{self.api.singular}_id", [live.id]))})

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.REPLACE if live.found.get(IS_USED) else super().effect(diff, live)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if self.lifetime.units == "kilobytes":
            raise InputError("lifetime.units: Neutron takes only seconds")
        if diffs is None and self.auth_algorithm is None:
            live.warn("auth_algorithm is sha256, where Heat's default is sha1; the peer must have the same")
        if self.auth_algorithm == "sha1" or self.encryption_algorithm == "3des":
            live.warn("Neutron 29 has dropped sha1 and 3des, and answers them with an internal error")

    def request_body(self, live: Remote) -> Json:
        """Neutron 29 fails on its own default."""
        return {"auth_algorithm": "sha256", **super().request_body(live)}


class IKEPolicy(Policy, name="OS::Neutron::IKEPolicy"):
    """How a tunnel's ends agree on keys. While a connection has it, any change replaces both."""

    api = IKE_POLICIES
    kind = IKE_POLICY
    example = "ike_version: v2\nauth_algorithm: sha256\nencryption_algorithm: aes-256\npfs: group14"

    ike_version: str = updates("v1", choices=["v1", "v2"])
    phase1_negotiation_mode: str = updates("main", choices=["main", "aggressive"])

    exposes = as_declared("ike_version phase1_negotiation_mode")


class IPsecPolicy(Policy, name="OS::Neutron::IPsecPolicy"):
    """How a tunnel protects its traffic. While a connection has it, any change replaces both."""

    api = IPSEC_POLICIES
    kind = IPSEC_POLICY
    example = "auth_algorithm: sha256\nencryption_algorithm: aes-256\npfs: group14"

    transform_protocol: str = updates("esp", choices=["esp", "ah", "ah-esp"])
    encapsulation_mode: str = updates("tunnel", choices=["tunnel", "transport"])

    exposes = as_declared("transform_protocol encapsulation_mode")
