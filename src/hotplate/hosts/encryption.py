"""Encryption between us and one command on a minion.

A master puts every job's arguments and result on its event bus and in its job cache. So both ends make
a key for this one command, and only public halves and ciphertext travel. The host needs only openssl.
"""

import base64
import hashlib
import os

from cryptography.hazmat.primitives import padding, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

# Prints a private folder, then the public half of the key in it.
MAKE_KEY = """set -e
d=$(mktemp -d); trap 'rm -rf "$d"' EXIT
openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$d/key"
echo "$d"; openssl pkey -in "$d/key" -pubout; trap - EXIT
"""
# Takes that folder and our public half from its arguments, and defines `pack` and `unpack`.
USE_KEY = """d=$1; trap 'rm -rf "$d"' EXIT; printf %s "$2" >"$d/peer"; shift 2
openssl pkeyutl -derive -inkey "$d/key" -peerkey "$d/peer" -out "$d/shared" || exit
base64 <"$d/shared" >"$d/pass"
pack() { openssl enc -aes-256-cbc -pbkdf2 -iter 1 -md sha256 -pass "file:$d/pass" "$@"; }
unpack() { pack -d; }
"""
_MAGIC = b"Salted__"


class Seal:
    """Speaks the format of `openssl enc`. Raises ValueError for what is not in it."""

    def __init__(self, their_public_key: bytes) -> None:
        theirs = serialization.load_pem_public_key(their_public_key)
        if not isinstance(theirs, ec.EllipticCurvePublicKey):
            raise ValueError("not an elliptic curve key")
        ours = ec.generate_private_key(ec.SECP256R1())
        form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        self.public_key = ours.public_key().public_bytes(*form).decode()
        self._password = base64.b64encode(ours.exchange(ec.ECDH(), theirs))

    def _cipher(self, salt: bytes) -> Cipher[modes.CBC]:
        material = hashlib.pbkdf2_hmac("sha256", self._password, salt, 1, 48)
        return Cipher(algorithms.AES(material[:32]), modes.CBC(material[32:]))

    def pack(self, data: bytes) -> bytes:
        salt, padder = os.urandom(8), padding.PKCS7(128).padder()
        encryptor = self._cipher(salt).encryptor()
        return (
            _MAGIC + salt + encryptor.update(padder.update(data) + padder.finalize()) + encryptor.finalize()
        )

    def unpack(self, data: bytes) -> bytes:
        if not data.startswith(_MAGIC):
            raise ValueError("not sealed")
        decryptor, unpadder = self._cipher(data[8:16]).decryptor(), padding.PKCS7(128).unpadder()
        return unpadder.update(decryptor.update(data[16:]) + decryptor.finalize()) + unpadder.finalize()
