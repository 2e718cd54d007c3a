"""A script that fails often prints its inputs, as its shell would have to read them."""

import json
import os
import subprocess

import pytest

from hotplate.model.scrub import MASK, Scrubber
from hotplate.model.values import Secret

SECRETS = ['s3cr\'et $x "pw" ü', "'s3cr''et'", "#s3cr\\et`/=~*", "s3cr\t'et\nü\x1b!"]
SCRIPTS = {
    "sh": 'set; export -p; set -x; : "$PW"',
    "bash": 'set; export -p; printf \'%q\\n\' "$PW"; set -x; : "$PW"',
}


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_masked_however_it_is_quoted(secret):
    scrubber = Scrubber()
    scrubber.learn(Secret(secret))
    shown = [json.dumps(secret, ensure_ascii=only) for only in (True, False)]
    for shell, script in SCRIPTS.items():
        for locale in ("C", "C.UTF-8"):
            environment = {"PATH": os.defpath, "LC_ALL": locale, "PW": secret}
            ran = subprocess.run(
                [shell, "-c", script], env=environment, capture_output=True, encoding="utf-8", check=True
            )
            shown += [ran.stdout, ran.stderr]
    for text in shown:
        masked = scrubber.text(text)
        assert "s3cr" in text and MASK in masked and "s3cr" not in masked
