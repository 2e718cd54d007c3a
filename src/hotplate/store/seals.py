"""Encryption with HOTPLATE_STATE_KEY: AES-256-GCM, under a key that scrypt derives.

Sealed text is `hps1.SALT.CHECK.DATA`, each part in URL-safe base 64. CHECK tells a wrong key from damage.
"""

import os
import threading
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache
from typing import TYPE_CHECKING

from hotplate.model.errors import InputError, Refused

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY = "HOTPLATE_STATE_KEY"
OLD_KEY = "HOTPLATE_STATE_OLD_KEY"
PREFIX = "hps1."
NONCE_BYTES = 12
_DERIVING = threading.Lock()  # each takes 32 MiB


def needs_key(where: str) -> Refused:
    return Refused(
        f"the stack has secrets, which {where} would hold in the clear; nothing was written",
        hint=f"set {KEY} to a key, such as `openssl rand -hex 32` gives, and keep it: reading takes it too",
    )


class Sealer:
    """Without a key it leaves text as it is. The old key only opens."""

    def __init__(self, spare_key: str = "") -> None:
        """`spare_key` serves if the variable is not set, and opens what it sealed once that is."""
        # A key that was pasted into a CI variable often ends in a newline.
        self._key, self._old_key = (os.environ.get(name, "").strip() for name in (KEY, OLD_KEY))
        if KEY in os.environ and not self._key:
            hint = "give it the key, which a CI job may not have been allowed; or unset it, for no encryption"
            raise InputError(f"{KEY} is set, but empty", hint=hint)
        self._key, self._spare_key = self._key or spare_key, spare_key
        self._salt = _new_salt(os.getpid())

    @property
    def has_key(self) -> bool:
        return bool(self._key)

    def seal(self, text: str) -> str:
        if not self._key:
            return text
        cipher, check = _derive(self._key, self._salt)
        nonce = os.urandom(NONCE_BYTES)
        return f"{PREFIX}{self._salt}.{check}.{_encode(nonce + cipher.encrypt(nonce, text.encode(), None))}"

    def is_current(self, text: str) -> bool:
        """Whether it is sealed as `seal` would seal it now."""
        if not text.startswith(PREFIX) or not self._key:
            return text.startswith(PREFIX) == self.has_key
        _, salt, check, _ = text.split(".")
        return _derive(self._key, salt)[1] == check

    def open(self, text: str, what: str) -> str:
        """Raises Refused for want of the right key, and ValueError if the text is damaged."""
        if not text.startswith(PREFIX):
            return text
        from cryptography.exceptions import InvalidTag

        _, salt, check, data = text.split(".")
        for key in filter(None, (self._key, self._old_key, self._spare_key)):
            cipher, expected = _derive(key, salt)
            if expected == check:
                self._salt = salt  # deriving is slow on purpose, so a stack keeps to one salt
                sealed = urlsafe_b64decode(data)
                try:
                    return cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None).decode()
                except InvalidTag:
                    raise ValueError("its encrypted part has been altered") from None
        why = f"{KEY} is the wrong key for it" if self._key else f"{KEY} is not set"
        raise Refused(
            f"{what} is encrypted, and {why}", hint=f"set {KEY} to the key that it was written with"
        )


@lru_cache(maxsize=1)
def _new_salt(process: int) -> str:
    """One for all that a process begins, or a server would derive a key for each stack."""
    return _encode(os.urandom(16))


@lru_cache(maxsize=1024)
def _derive(key: str, salt: str) -> "tuple[AESGCM, str]":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    with _DERIVING:
        derived = Scrypt(urlsafe_b64decode(salt), 38, n=2**15, r=8, p=1).derive(os.fsencode(key))
    return AESGCM(derived[:32]), _encode(derived[32:])


def _encode(data: bytes) -> str:
    return urlsafe_b64encode(data).decode()
