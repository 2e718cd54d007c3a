"""How a guest signals through its console, and how to tell which handles a server was given. No I/O."""

import base64
import binascii
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from hotplate.model.live import OrderKey
from hotplate.model.values import Json, has_unknown, leaves

# In a server's memo: how often it was rebuilt. What it signalled before that is stale.
INCARNATION = "rebuilds"
MAY_SIGNAL: OrderKey = ("signals", None)
SUCCESS, FAILURE = "SUCCESS", "FAILURE"
_MENTION = re.compile(r"hotplate-signal[ -]([0-9a-f]{24})")
_LINE = re.compile(r"HOTPLATE-SIGNAL-1 ([0-9a-f]{24}) ([0-9a-zA-Z-]{1,64}) (-|[0-9a-zA-Z+/]+=*) END")

# Takes curl's options for a body and passes over the rest. /dev/console is not always the serial port,
# so it writes to each that may be. A caller that may not write there falls back on its own standard
# error, which cloud-init copies to the console.
_SCRIPT = r"""t=$1 d=
shift
f(){ case $1 in @-)cat <&3;;@*)cat -- "${1#@}";;*)printf %s "$1";;esac;}
while [ $# -gt 0 ];do case $1 in
--data-raw)d=$2;;
--data|--data-binary|--data-ascii|--json|-d|-[fiksSv]*d)d=$(f "$2")||exit 26;;
-d?*)d=$(f "${1#-d}")||exit 26;;
esac;shift;done
n=$(cat /proc/sys/kernel/random/uuid 2>/dev/null||date +%s-$$)
d=$(printf %s "$d"|base64|tr -d '\r\n')
l="
HOTPLATE-SIGNAL-1 $t $n ${d:--} END" w=
for c in ${HOTPLATE_CONSOLE:-/dev/console /dev/ttyS0 /dev/ttyAMA0 /dev/hvc0};do
[ -e $c ]&&for s in '' 'sudo -n' 'doas -n';do
echo "$l"|$s tee -a $c >/dev/null 2>&1&&w=1&&break
done;done
[ $w ]||echo "$l" >&2
"""
# Adds a random ending to the name of the object.
_UPLOAD_SCRIPT = r"""u=$1
shift
n=$(od -An -N16 -tx1 /dev/urandom|tr -dc 0-9a-f)
exec curl -i -X PUT "${u%%[?]*}-${n:-$(date +%s)-$$}?${u#*[?]}" "$@" <&3
"""


def token_for(handle_id: str) -> str:
    return hashlib.sha256(handle_id.encode()).hexdigest()[:24]


def command(token: str) -> str:
    return f"{_run(_SCRIPT)} hotplate-signal {token}"


def upload_command(url: str) -> str:
    """curl, for a temporary URL that is signed for every name that starts with its object's."""
    return f"{_run(_UPLOAD_SCRIPT)} curl '{url}'"


def _run(script: str) -> str:
    """Templates paste this between double quotes, so it has no $, backslash or double quote, as Heat's has none."""
    return f"sh -c 'exec 3<&0;echo {base64.b64encode(script.encode()).decode()}|base64 -d|. /dev/stdin'"


def on_console(output: str, token: str) -> Iterator[tuple[str, bytes]]:
    """Each signal's nonce and body. A line that other output has torn is passed over."""
    for named, nonce, payload in _LINE.findall(output):
        if named == token:
            try:
                yield nonce, b"" if payload == "-" else base64.b64decode(payload, validate=True)
            except binascii.Error:
                continue


def parse(body: bytes) -> Json:
    """The signal's status, and its id, reason and data if it has them. Raises ValueError."""
    text = body.decode("utf-8-sig", errors="replace").strip()
    try:
        document = json.loads(text or "{}")
    except (ValueError, RecursionError):
        raise ValueError(f"it is not JSON: {text[:200]}") from None
    if not isinstance(document, dict | None):
        raise ValueError(f"it is not a JSON map: {text[:200]}")
    # CloudFormation's spellings too, so that {"Status": "FAILURE"} is never taken for a success.
    signal = {key.lower().replace("uniqueid", "id"): value for key, value in (document or {}).items()}
    if signal.setdefault("status", SUCCESS) not in (SUCCESS, FAILURE):
        raise ValueError(f"its status is {str(signal['status'])[:50]!r}, not SUCCESS or FAILURE")
    return {key: signal[key] for key in ("status", "id", "reason", "data") if key in signal}


def tokens_in(inputs: Any) -> set[str]:
    texts = (text for leaf in leaves(inputs) if isinstance(leaf, str) for text in _readings(leaf))
    return {token for text in texts for token in _MENTION.findall(text)}


def _readings(text: str) -> Iterator[str]:
    """A part of a MIME message is encoded if it has any letter beyond ASCII."""
    yield text
    if "Content-Transfer-Encoding: base64" in text:
        import email

        for part in email.message_from_bytes(text.encode(errors="replace")).walk():
            if isinstance(data := part.get_payload(decode=True), bytes):
                yield data.decode(errors="replace")


def order_keys(inputs: Any) -> Iterator[OrderKey]:
    """What a server provides, so that a wait condition starts once the servers that signal it are there."""
    yield from (("signals", token) for token in tokens_in(inputs))
    if has_unknown(inputs):
        yield MAY_SIGNAL
