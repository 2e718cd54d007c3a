"""Making a container a Salt minion: its keys, its configuration, the bootstrap script and the master."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress

from hotplate.hosts import Unreachable
from hotplate.hosts.keys import Keys, fingerprint
from hotplate.hosts.local import in_thread
from hotplate.model.coerce import Complaint
from hotplate.model.errors import HotplateError, OperationError, Refused
from hotplate.model.values import Json
from . import minion_scripts, scripts, values
from .declaration import Declaration
from .host import LxcHost
from .listing import INCOMPLETE, ContainerInfo

_WITHOUT_MASTER = (
    "set `seed: false` for a plain container, or `approve_key: false` to accept its key yourself"
)


def minion_id(config: Json) -> str:
    return ".".join(str(config[key]) for key in ("id", "append_domain") if config.get(key))


def _digest(config: Json) -> str:
    """Short, since the configuration may hold a password."""
    return hashlib.sha256(json.dumps(config, sort_keys=True, default=str).encode()).hexdigest()[:6]


def check(wanted: Declaration) -> Iterator[Complaint]:
    try:
        values.minion_id(minion_id(wanted.minion))
        values.folder(wanted.minion.get("pki_dir", minion_scripts.PKI))
    except ValueError as error:
        yield Complaint(("minion",), str(error))
    if wanted.pub_key and not wanted.priv_key:
        yield Complaint(("pub_key",), "needs priv_key too")
    elif wanted.priv_key:
        try:
            public = _key_pair(wanted.priv_key, 0)[1]
        except ValueError:
            yield Complaint(("priv_key",), "is not an RSA private key in PEM form, without a passphrase")
        else:
            if wanted.pub_key and fingerprint(wanted.pub_key) != fingerprint(public):
                yield Complaint(("pub_key",), "is not the public half of priv_key", "leave it out")


def _key_pair(given: str | None, bits: int) -> tuple[str, str]:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    try:
        key = (
            forms.load_pem_private_key(given.encode(), None, unsafe_skip_rsa_key_validation=True)
            if given
            else rsa.generate_private_key(65537, bits)
        )
    except (TypeError, UnsupportedAlgorithm):
        raise ValueError from None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise ValueError
    private = key.private_bytes(
        forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
    )
    public = key.public_key().public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


def key_of(info: ContainerInfo) -> tuple[str, str] | None:
    """The id and the fingerprint of the key that is known to be this container's."""
    known = info.notes.get("fingerprint") or (info.minion_key and fingerprint(info.minion_key))
    return (info.notes.get("minion", info.name), known) if known else None


class MinionSetup:
    def __init__(self, wanted: Declaration, host: LxcHost) -> None:
        self._wanted, self._host = wanted, host
        self._config = wanted.minion
        self.id = minion_id(wanted.minion)
        self._approves = wanted.approve_key is not False
        self._pki = self._config.get("pki_dir", minion_scripts.PKI)

    async def _keys(self) -> Keys:
        try:
            return await self._host.pool.master.keys()
        except OperationError as error:
            raise _refusal(error) from None

    async def shortfall(self, info: ContainerInfo) -> str | None:
        """What is missing, if anything."""
        accepted, can_tell = None, False
        if self._approves:
            with suppress(Refused):  # one that is enrolled can be looked after from anywhere
                accepted, can_tell = (await self._keys()).accepted(self.id), True
        if "minion" not in info.notes:
            return None if accepted and self._was_enrolled_by_others(info, accepted) else "not enrolled"
        if "minion_config" not in info.notes:
            return "its enrolment was not finished"
        if info.notes["minion_config"] != _digest(self._config):
            return "another configuration"
        return "the master has no key for it" if can_tell and not accepted else None

    def _was_enrolled_by_others(self, info: ContainerInfo, accepted: str) -> bool:
        storage = info.config.storage
        if not info.is_finished or not storage:
            return False
        if info.minion_key:
            return fingerprint(info.minion_key) == fingerprint(accepted)
        return storage.kind not in ("dir", "overlay", "btrfs") or self._pki != minion_scripts.PKI

    async def preflight(self, info: ContainerInfo | None, replaced: ContainerInfo | None) -> None:
        notes = info.notes if info and info.state != INCOMPLETE else {}
        if notes.get("minion", self.id) != self.id and "fingerprint" in notes:
            raise Refused(
                f"minion: it is enrolled as '{notes['minion']}', and its id cannot become '{self.id}'"
            )
        if self._approves:
            keys = await self._keys()
            try:
                await self._host.pool.master.check_running()
            except Unreachable as error:
                raise _refusal(error) from None
            former = key_of(replaced) if replaced else None  # which goes with the old container
            self._check_id_is_free(
                keys, {"fingerprint": former[1]} if former and former[0] == self.id else notes
            )
        if self._wanted.script and self._wanted.install is not False and "minion_config" not in notes:
            await self._script()

    def _check_id_is_free(self, keys: Keys, notes: Json) -> None:
        hint = f"choose another name, or if that machine is gone: salt-key -d {self.id}"
        if keys.is_rejected(self.id):
            raise Refused(f"the master has rejected a key for '{self.id}'", hint=hint)
        if not (accepted := keys.accepted(self.id)):
            return
        given = self._wanted.priv_key and _key_pair(self._wanted.priv_key, 0)[1]
        ours = {notes.get("fingerprint"), given and fingerprint(given)}
        # While it is being enrolled, a minion that came with it may get in with a key of its own.
        in_progress = notes.get("minion") == self.id and "minion_config" not in notes
        if fingerprint(accepted) not in ours and not in_progress:
            raise Refused(f"the master already has another minion '{self.id}'", hint=hint)

    async def _script(self) -> str:
        return await scripts.find(self._wanted.script or scripts.SALTS_OWN, self._host)

    async def carry_out(
        self, info: ContainerInfo, note: Callable[[Json], Awaitable[None]], report: Callable[[str], None]
    ) -> Json:
        """Every step can be repeated. `note` records at once, and the result is for when all is done."""
        import yaml

        wanted, host, timeouts = self._wanted, self._host, self._host.timeouts
        first_time = "minion_config" not in info.notes
        keys = await in_thread(lambda: _key_pair(wanted.priv_key, wanted.keysize or 2048))
        config = yaml.safe_dump(self._config)
        seed = minion_scripts.seed(
            config, self._pki, keys, info.notes["token"], keep_any_key=info.is_finished
        )
        report("writing the minion's keys and configuration")
        await scripts.wait_for_earlier(host, info)
        salt, _, public = (await host.inside(info, seed, "seed the minion", timeouts.enrol)).partition("\n")
        await note({"fingerprint": fingerprint(public)})
        if self._approves:
            (await self._keys()).accept(self.id, public)
        has_salt = salt == minion_scripts.HAS_SALT
        if wanted.install is not False and (not has_salt or (wanted.force_install and first_time)):
            await asyncio.sleep(wanted.bootstrap_delay or 0)
            report("running the bootstrap script")
            shell, arguments = wanted.bootstrap_shell or "sh", wanted.script_args or ""
            script = minion_scripts.bootstrap(await self._script(), shell, arguments, self._pki)
            await host.inside(info, script, "run the bootstrap script", timeouts.bootstrap, alone=True)
        elif not has_salt:
            report("Salt is not inside and `install` is false, so it has only its keys and configuration")
            return {"minion_config": _digest(self._config)}
        await host.inside(info, minion_scripts.START, "start the minion", timeouts.enrol)
        if self._approves:
            report("waiting for the minion to answer")
            await self._await_answer(info)
        return {"minion_config": _digest(self._config)}

    async def _await_answer(self, info: ContainerInfo) -> None:
        host, said = self._host, ""
        if await host.pool.master.answers(self.id, host.timeouts.enrol):
            return
        with suppress(HotplateError):
            said = (
                await host.inside(info, minion_scripts.LAST_WORDS, "read its log", host.timeouts.read)
            ).strip()
        raise OperationError(
            f"the minion '{self.id}' did not answer within {host.timeouts.enrol:g} s"
            + (f". Its log ends:\n{said[-800:]}" if said else ""),
            hint=f"check that it can reach the master {self._config.get('master')}, then create it again",
        )


def _refusal(error: HotplateError) -> Refused:
    problem = error.problems[0]
    return Refused(
        f"it cannot be enrolled: {problem.message}",
        hint=f"{problem.hint}; or {_WITHOUT_MASTER}" if problem.hint else _WITHOUT_MASTER,
    )
