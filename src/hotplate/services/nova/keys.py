"""Making, checking and comparing the keys of a key pair."""

from typing import Any

RSA_BITS = 3072  # RSA, because old guests know nothing else


def normal(text: str) -> str:
    """A public key without what does not matter: its comment, and how it is spaced or wrapped."""
    words = text.lstrip("\ufeff").split()
    return "".join(words) if text.lstrip("\ufeff \r\n").startswith("-----") else " ".join(words[:2])


def fault_in(text: str, kind: str) -> str | None:
    """Why Nova would turn it down, if it would."""
    from cryptography.exceptions import UnsupportedAlgorithm

    if "PRIVATE KEY" in text:
        return "is a private key; give the public one"
    try:
        if kind == "x509":  # each import takes a while
            from cryptography.x509 import load_pem_x509_certificate

            load_pem_x509_certificate(tidy(text).encode())
        else:
            from cryptography.hazmat.primitives.serialization import load_ssh_public_key

            load_ssh_public_key(tidy(text).encode())
    except (ValueError, UnsupportedAlgorithm):
        return "is not a PEM certificate" if kind == "x509" else "is not an OpenSSH public key"
    return None


def tidy(text: str) -> str:
    return text.lstrip("\ufeff").lstrip().replace("\r\n", "\n")


def generate(kind: str, owner: str) -> tuple[str, str]:
    """The public and the private half, in the forms that Nova gave while it still made them."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, RSA_BITS)
    private = key.private_bytes(
        forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
    )
    if kind == "x509":
        public = _certificate(key, owner).public_bytes(forms.Encoding.PEM)
    else:
        public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    return public.decode(), private.decode()


def _certificate(key: Any, owner: str) -> Any:
    """Self-signed, for logging in to Windows guests over WinRM."""
    import datetime

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes

    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, owner[:64])])
    now = datetime.datetime.now(datetime.timezone.utc)
    principal = f"{owner[:64]}@localhost".encode()
    user_principal_name = x509.OtherName(
        x509.ObjectIdentifier("1.3.6.1.4.1.311.20.2.3"), bytes([0x0C, len(principal)]) + principal
    )
    return (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=3650))
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName([user_principal_name]), critical=False)
        .sign(key, hashes.SHA256())
    )
