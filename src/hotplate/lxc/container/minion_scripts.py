"""Scripts that make a container a Salt minion, from within."""

import shlex

from . import scripts
from .shell import AWAIT_BOOT, USES_SYSTEMD, words, write_file

PKI = "/etc/salt/pki/minion"
_FUNCTIONS = (
    USES_SYSTEMD
    + r"""set -e
has() { command -v "$1" >/dev/null; }
minion() {
  if uses_systemd && systemctl cat salt-minion >/dev/null 2>&1; then
    [ "$1" = stop ] || systemctl -q enable salt-minion
    systemctl "$1" salt-minion
  elif [ -x /etc/init.d/salt-minion ]; then
    /etc/init.d/salt-minion "$1" >/dev/null 2>&1 || [ "$1" = stop ]
  else
    pid=$(cat /var/run/salt-minion.pid 2>/dev/null) && grep -qs salt "/proc/$pid/cmdline" || pid=
    if [ "$1" = start ]; then [ -n "$pid" ] || salt-minion -d >/dev/null 2>&1; return; fi
    [ -z "$pid" ] || kill "$pid"
    while [ -n "$pid" ] && grep -qs salt "/proc/$pid/cmdline"; do sleep 1; done
  fi
}
"""
)
HAS_SALT = "salt is inside"


def seed(config: str, pki: str, keys: tuple[str, str], token: str, *, keep_any_key: bool) -> list[str]:
    """Prints whether Salt is there, then the public key that the minion has now.

    A key beside our `token` is this container's own. Any other may have come from a clone's base.
    """
    private, public = keys
    return [
        _FUNCTIONS + AWAIT_BOOT,
        f"if has salt-minion; then minion stop; echo {HAS_SALT}; else echo; fi",
        f'pki={words(pki)}; mkdir -p /etc/salt "$pki"; chmod 700 "$pki"; cd "$pki"; umask 077',
        f'own=; [ "$(cat hotplate 2>/dev/null)" != {words(token)} ] || own=yes',
        "keep=yes" if keep_any_key else "keep=$own",
        'if [ -z "$keep" ] || [ ! -s minion.pem ] || [ ! -s minion.pub ]; then',
        "rm -f hotplate minion.pem minion.pub minion_master.pub",
        write_file("minion.pem", private),
        write_file("minion.pub", public),
        "chmod 400 minion.pem; chmod 644 minion.pub",
        "fi",
        '[ -n "$own" ] || [ ! -f /etc/salt/minion ] || cp -p /etc/salt/minion /etc/salt/minion.before-hotplate',
        write_file("hotplate", token),
        write_file("/etc/salt/minion.new", config),
        "mv -f /etc/salt/minion.new /etc/salt/minion; rm -f /etc/salt/minion_id",
        "cat minion.pub",
    ]


def bootstrap_arguments(text: str) -> list[str]:
    """{0} stands for the folder with the configuration and the keys. Raises ValueError."""
    return shlex.split(text if "{0}" in text else f"{text} -c {{0}}")


def bootstrap(script: str, shell: str, arguments: str, pki: str) -> list[str]:
    given = ('"$t"'.join(map(words, word.split("{0}"))) for word in bootstrap_arguments(arguments))
    return [
        _FUNCTIONS,
        scripts.TEMPORARY_FOLDER,
        f'cp -p /etc/salt/minion {words(f"{pki}/minion.pem", f"{pki}/minion.pub")} "$t"',
        *scripts.run(script, shlex.split(shell), " ".join(given)),
        'has salt-minion || { echo "it succeeded, but installed no salt-minion" >&2; exit 1; }',
    ]


START = [_FUNCTIONS, "minion start"]
LAST_WORDS = [
    "{ tail -n 3 /var/log/salt/minion | grep . || journalctl -q -o cat -n 3 -u salt-minion; } 2>/dev/null; :"
]
