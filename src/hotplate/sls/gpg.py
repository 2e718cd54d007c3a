"""Salt's `gpg` renderer: each PGP message in a file's values becomes the text that it holds."""

import re
from typing import Any

from hotplate.files import place_of
from hotplate.model.errors import InputError, Place
from .data import entries

MESSAGE = re.compile("-----BEGIN PGP MESSAGE-----.*?-----END PGP MESSAGE-----", re.DOTALL)
SECONDS = 120  # an agent may ask for a passphrase
AT_ONCE = 4


def decrypt_values(data: Any, keys: str | None) -> list[str]:
    """Changes `data` in place, and gives what was decrypted. `keys` is GnuPG's home, if not the user's own."""
    from concurrent.futures import ThreadPoolExecutor

    sealed = [entry for entry in entries(data) if isinstance(entry[2], str) and MESSAGE.search(entry[2])]
    places = {
        message: place_of(container, (key,))
        for container, key, value in reversed(sealed)
        for message in MESSAGE.findall(value)
    }
    with ThreadPoolExecutor(AT_ONCE) as pool:
        texts = dict(zip(places, pool.map(lambda one: _decrypt(one, keys, places[one]), places), strict=True))
    for container, key, value in sealed:
        container[key] = MESSAGE.sub(lambda match: texts[match[0]], value).rstrip("\n")
    return [text.rstrip("\n") for text in texts.values()]


def _decrypt(message: str, keys: str | None, place: Place) -> str:
    import subprocess

    argv = ["gpg", *([f"--homedir={keys}"] if keys else []), "--batch", "--quiet", "--decrypt"]
    try:
        done = subprocess.run(argv, input=f"{message}\n".encode(), capture_output=True, timeout=SECONDS)
        if done.returncode == 0:
            return done.stdout.decode()
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        hint = "name the folder that has its secret key with --gpg-keydir"
    except FileNotFoundError:
        cause, hint = "there is no program 'gpg'", "install GnuPG"
    except subprocess.TimeoutExpired:
        cause, hint = f"gpg did not answer in {SECONDS} s", "give the key's passphrase to gpg-agent first"
    except UnicodeDecodeError:
        cause, hint = "it does not hold UTF-8 text", "encode it with base64 before you encrypt it"
    raise InputError(f"this value cannot be decrypted: {cause}", place=place, hint=hint)
