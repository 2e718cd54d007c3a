"""Users, passwords and DNS: scripts that run inside a container."""

from collections.abc import Sequence

from .shell import words, write_file

# Busybox systems may have neither useradd nor chpasswd.
_FUNCTIONS = r"""set -e
has() { command -v "$1" >/dev/null; }
add_user() {
  if id "$1" >/dev/null 2>&1; then return; fi
  shell=/bin/sh; [ ! -x /bin/bash ] || shell=/bin/bash
  if has useradd; then useradd -m -s $shell "$1"; return; fi
  if has adduser; then adduser -D "$1"; return; fi
  number=1000; while grep -q ":$number:" /etc/passwd /etc/group; do number=$((number + 1)); done
  mkdir -p "/home/$1"; chown $number:$number "/home/$1"
  echo "$1:x:$number:" >>/etc/group; echo "$1:!::0:99999:7:::" >>/etc/shadow
  echo "$1:x:$number:$number::/home/$1:$shell" >>/etc/passwd
}
set_password() {
  [ ! -f /etc/shadow ] || grep -q "^$1:x:" /etc/passwd || sed -i "s/^$1:[^:]*:/$1:x:/" /etc/passwd
  if has chpasswd; then printf '%s:%s\n' "$1" "$password" | chpasswd $encrypted; return; fi
  if [ -n "$encrypted" ]; then hash=$password
  elif has openssl; then hash=$(printf '%s\n' "$password" | openssl passwd -6 -stdin)
  elif has mkpasswd; then hash=$(printf '%s\n' "$password" | mkpasswd -m sha512 -P 0)
  else echo "it has no chpasswd, openssl or mkpasswd; give the password encrypted" >&2; exit 1; fi
  (umask 077; grep -v "^$1:" /etc/shadow >/etc/shadow.new || :)
  printf '%s:%s::0:99999:7:::\n' "$1" "$hash" >>/etc/shadow.new; mv /etc/shadow.new /etc/shadow
}
"""


def account_script(users: Sequence[str], password: str | None, encrypted: bool) -> list[str]:
    script = [_FUNCTIONS, *(f"add_user {words(user)}" for user in users)]
    if password:
        script.append(f"password={words(password)} encrypted={'-e' if encrypted else ''}")
        script += [f"set_password {words(user)}" for user in dict.fromkeys(["root", *users])]
    return script


def dns_script(servers: Sequence[str], domains: Sequence[str]) -> list[str]:
    """Whichever of the two is not given stays as it is."""
    lines = [f"nameserver {server}\n" for server in servers] + [f"search {' '.join(domains)}\n"] * bool(
        domains
    )
    replaced = "|".join(["nameserver"] * bool(servers) + ["search", "domain"] * bool(domains))
    return [
        "set -e",
        write_file("/etc/resolv.conf.new", "".join(lines)),
        f"grep -Ev '^(#|{replaced})' /etc/resolv.conf >>/etc/resolv.conf.new 2>/dev/null || :",
        "chmod 644 /etc/resolv.conf.new; mv -f /etc/resolv.conf.new /etc/resolv.conf",
    ]


def shown(option: str, lines: Sequence[str], declared: Sequence[str]) -> list[str]:
    """What resolv.conf or passwd has for an option. Users that it does not declare are nobody's business."""
    if option == "users":
        names = {line.partition(":")[0] for line in lines}
        return [user for user in declared if user in names]
    entries = [line.split() for line in lines]
    if option == "dnsservers":
        return [entry[1] for entry in entries if entry[:1] == ["nameserver"] and entry[1:]]
    return next((entry[1:] for entry in reversed(entries) if entry[:1] in (["search"], ["domain"])), [])


def hashes(shadow: Sequence[str], users: Sequence[str]) -> str:
    entries = (line.split(":") for line in shadow)
    return " ".join(sorted(":".join(entry[:2]) for entry in entries if entry[0] in ("root", *users)))
