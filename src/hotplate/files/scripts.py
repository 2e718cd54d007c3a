"""A script for a Linux guest, as an editor on Windows may have saved it."""

import base64
from contextlib import suppress

STARTS = ("#!", "#cloud-config", "#cloud-boothook")
# A byte-order mark and "#" in base 64, which is how a file that is not UTF-8 is kept.
UTF_16 = ("//4jA", "/v8AI")


def clean_script(text: str) -> str:
    """Without what would keep a guest from running it. Any other text stays as it is."""
    script = text.removeprefix("\ufeff")
    if text.startswith(UTF_16):
        with suppress(ValueError):
            script = base64.b64decode(text).decode("utf-16")
    if not script.startswith(STARTS):
        return text
    if "\n" not in script:
        return script.replace("\r", "\n")
    # If the first line ends well, a later CR is meant, as in an HTTP request that the script sends.
    return script.replace("\r\n", "\n") if script.partition("\n")[0].endswith("\r") else script
