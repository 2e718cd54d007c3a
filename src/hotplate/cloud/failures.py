"""Why a request got no answer, and whether or when another try may help."""

import time
import traceback
from collections.abc import Mapping
from urllib.parse import urlsplit

from hotplate.model.classes import dataclass

LONGEST_PAUSE = 120.0
RATE_LIMITED = (429, 498)  # the second is Swift's
PROXY_HINT = "check HTTPS_PROXY and HTTP_PROXY, or name the cloud's hosts in NO_PROXY"
PROXY_LOGIN_HINT = (
    "give the proxy's login in its variable, as in http://USER:PASSWORD@HOST:PORT, "
    "with both percent-encoded: %40 for @, %23 for #, %2F for /"
)
_CA_HINT = "name the file of the authority that signed it with cacert in clouds.yaml, or OS_CACERT"
_CLIENT_HINT = "name a client certificate with cert and key in clouds.yaml, or OS_CERT and OS_KEY"
_MAYBE_CLIENT_HINT = (
    "if it wants a client certificate, name one that it accepts with cert and key in clouds.yaml, "
    "or OS_CERT and OS_KEY"
)
_FILES_HINT = (
    "cacert, cert and key must be PEM files, and the key must be the certificate's and have no password"
)


@dataclass(frozen=True)
class NoReply:
    message: str
    reached: bool  # whether the request may have arrived
    status: int | None = None  # if something else replied
    hint: str | None = None
    is_final: bool = False  # a setting is wrong, so another try would end the same


def causes(error: BaseException) -> list[BaseException]:
    """From the outermost to the innermost. urllib3 wraps some without raising them, so arguments count too."""
    found, pending = [], [error]
    while pending:
        if (error := pending.pop()) not in found:
            found.append(error)
            inner = error.__context__, *error.args, error.__cause__
            pending += [each for each in inner if isinstance(each, BaseException)]
    return found


def diagnose(
    error: BaseException, service: str, label: str, url: str, timeout: float, *, is_new: bool = True
) -> NoReply:
    """For what `requests` raised. Its own text is not used, since it quotes the URL and the proxy's password.

    A service `is_new` until it has served us.
    """
    import ssl

    import requests
    import urllib3

    chain, where = causes(error), f"{service} at {urlsplit(url).netloc.rpartition('@')[2]}"

    def found(*kinds: type[BaseException]) -> BaseException | None:
        return next((cause for cause in reversed(chain) if isinstance(cause, kinds)), None)

    def final(message: str, hint: str) -> NoReply:
        return NoReply(message, reached=False, hint=hint, is_final=True)

    frames = {frame.f_code.co_name for each in chain for frame, _ in traceback.walk_tb(each.__traceback__)}
    tls = found(ssl.SSLError, urllib3.util.ssl_match_hostname.CertificateError)
    alert = str(getattr(tls, "reason", None) or "")
    if isinstance(tls, ValueError):  # as both kinds of failed check are
        why = getattr(tls, "verify_message", None) or tls
        return final(f"the certificate of {where} failed the check: {why}", _CA_HINT)
    if "ALERT" in alert and any(word in alert for word in ("CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE_FAILURE")):
        return final(f"{where} refused the TLS connection: {alert}", _CLIENT_HINT)
    # Nothing but loading them is done in that function itself.
    innermost = [frame.f_code.co_name for frame, _ in traceback.walk_tb(chain[-1].__traceback__)][-1:]
    if innermost in (["ssl_wrap_socket"], ["cert_verify"]):
        return final(f"the certificates for {where} cannot be loaded: {chain[-1]}", _FILES_HINT)
    if found(
        requests.exceptions.InvalidSchema,
        requests.exceptions.InvalidURL,
        urllib3.exceptions.LocationValueError,
    ):
        return final(
            f"the URL of {where}, or of its proxy, cannot be used",
            f"{PROXY_HINT}; percent-encode a password there",
        )
    is_proxied = found(urllib3.exceptions.ProxyError) is not None
    reason = getattr(chain[-1], "strerror", None) or ""
    if "_tunnel" in frames and (refusal := str(chain[-1]).partition("Tunnel connection failed: ")[2]):
        message = f"the proxy answered {refusal} to a connection to {where}"
        hint = PROXY_LOGIN_HINT if refusal.startswith("407") else PROXY_HINT
        return NoReply(message, reached=False, hint=hint, is_final=refusal.startswith(("403", "405", "407")))
    if frames & {"connect", "_new_conn"} or found(urllib3.exceptions.ConnectTimeoutError):
        reason = f"the TLS handshake failed ({alert or 'it was cut'})" if tls else reason or "it timed out"
        if is_proxied:
            return NoReply(f"cannot connect to the proxy for {where}: {reason}", False, hint=PROXY_HINT)
        return NoReply(f"cannot connect to {where}: {reason}", reached=False)
    is_late = found(requests.Timeout, urllib3.exceptions.ReadTimeoutError, TimeoutError)
    how = f"within {timeout:g} s" if is_late else "before the connection broke"
    # In TLS 1.3 a client is turned away after its own handshake has ended, and a reset can overtake the alert.
    hint = _MAYBE_CLIENT_HINT if is_new and not is_late and urlsplit(url).scheme == "https" else ""
    return NoReply(f"{service} did not answer {label} {how}", reached=True, hint=hint or None)


def retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("Retry-After", "")
    try:
        seconds = float(text)
    except ValueError:
        from email.utils import parsedate_to_datetime

        try:
            seconds = parsedate_to_datetime(text).timestamp() - time.time()
        except ValueError:
            return None
    return min(seconds, LONGEST_PAUSE) if seconds > 0 else None


def is_rate_limit(status: int, headers: Mapping[str, str]) -> bool:
    """Older limiters answer 413 with a time to wait. A quota's 413 has none."""
    return status in RATE_LIMITED or (status == 413 and retry_after(headers) is not None)
