"""The shell program that runs a deployment in a guest, and how to read what it prints. No I/O.

It can be sent any number of times. The first starts the run, apart from the connection; each waits a while.
"""

import json
import re
import shlex
from contextlib import suppress

from hotplate.model.errors import InputError
from hotplate.model.values import Json
from .documents import CODE, STDERR, STDOUT, as_variable, stage_of

WAIT_SECONDS = 20
KEPT_BYTES = 400_000  # of the end of each stream
RUNNING = "running"
# The braces make the shell read it all before it does anything, in case the connection breaks.
_PROGRAM = r"""{
umask 077
base=${HOTPLATE_GUEST_FOLDER:-$([ "$(id -u)" = 0 ] && echo /var/lib/hotplate || echo "$HOME/.hotplate")}
boot=$(cat /proc/sys/kernel/random/boot_id 2>/dev/null)
mkdir -p "$base/@OWNER@" && cd "$base/@OWNER@" || exit
if mkdir @ID@ 2>/dev/null; then
  for old in *; do [ "$old" = @ID@ ] || [ ! -e "$old/code" ] || rm -rf "$old"; done
  cd @ID@ || exit
  (
    trap '' HUP
    if command -v flock; then exec 9>"$base/lock"; flock 9; fi
    (
      exec 9>&- >stdout 2>stderr
      printf %s @TEXT@ >config && chmod 700 config || exit
      umask 022
      @RUN@
    )
    echo $? >ended; rm -f config; mv ended code
  ) </dev/null >/dev/null 2>&1 &
  echo "$! $boot" >pid
else
  cd @ID@ || exit
fi
left=@WAIT@
while [ ! -e code ] && [ $left -gt 0 ]; do
  if sleep 0.2 2>/dev/null; then left=$((left - 1)); else sleep 1; left=$((left - 5)); fi
  pid= since=; [ ! -e pid ] || read -r pid since <pid
  [ "$since" = "$boot" ] && kill -0 "$pid" 2>/dev/null || [ -e code ] || {
    echo 'it was cut short, as by a reboot' >>stderr; echo unknown >code
  }
done
[ -e code ] || { echo @RUNNING@; exit; }
part() { [ ! -f "$2" ] || { printf '\n@ID@ %s\n' "$1"; $3 "$2"; }; }
part code code cat; part stdout stdout 'tail -c @KEPT@'; part stderr stderr 'tail -c @KEPT@'
@OUTPUTS@
exit 0
}
"""
_HOOK = r"""for folder in "$HEAT_CONFIG_HOOKS" /usr/libexec/heat-config/hooks /var/lib/heat-config/hooks; do
        [ -z "$folder" ] || [ ! -x "$folder/@HOOK@" ] || exec "$folder/@HOOK@" <config
      done
      echo "the guest has no hook for the group '@HOOK@'" >&2; exit 127"""


def _fill(template: str, **values: object) -> str:
    return re.sub(r"@([A-Z]+)@", lambda match: str(values[match[1]]), template)


def _action(entry: Json) -> str:
    return str(next(each["value"] for each in reversed(entry["inputs"]) if each["name"] == "deploy_action"))


def _start_script(entry: Json) -> str:
    """Inputs are exported rather than given as arguments, which other users could see."""
    variables = {each["name"]: as_variable(each) for each in entry["inputs"]}
    usual = {name for name in variables if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)}
    odd = [f"{name}={value}" for name, value in variables.items() if name not in usual]
    return "\n".join(
        [
            'set -- "$PWD/config" "$PWD/output" "$(command -v env)"',
            *(f"export {name}={shlex.quote(variables[name])}" for name in sorted(usual)),
            'export heat_outputs_path="$2"',
            f'exec "$3" -- {shlex.join(odd)} "$1"' if odd else 'exec "$1"',
        ]
    )


def program(entry: Json, owner: str, *, waits: bool) -> bytes:
    hook, text = stage_of(entry, _action(entry))
    if hook == "script":
        run, names = _start_script(entry), [f"output.{each['name']}" for each in entry["outputs"]]
    else:
        run, names = _fill(_HOOK, HOOK=re.sub(r"[^\w-]", "", hook)), []
        text = json.dumps({**entry, "group": hook, "config": text})
    whole = _fill(
        _PROGRAM,
        ID=entry["id"],
        OWNER=owner,
        TEXT=shlex.quote(text if isinstance(text, str) else json.dumps(text)),
        RUN=run,
        WAIT=5 * WAIT_SECONDS * waits,
        RUNNING=RUNNING,
        KEPT=KEPT_BYTES,
        OUTPUTS="\n".join(f"part {at} {shlex.quote(name)} cat" for at, name in enumerate(names)),
    )
    if "\0" in whole:
        raise InputError("a script and its inputs cannot hold a NUL character")
    return whole.encode(errors="surrogateescape")


def reply_in(printed: str, entry: Json) -> Json | None:
    """As the agent would have sent it. None while it is still running."""
    pieces = re.split(rf"\n{entry['id']} (\w+)\n", printed)
    parts = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    if "code" not in parts:
        return None
    code = parts["code"].strip()
    reply = {
        STDOUT: parts.get("stdout", ""),
        STDERR: parts.get("stderr", ""),
        CODE: int(code) if code.isdecimal() else code,
    }
    if stage_of(entry, _action(entry))[0] == "script":
        named = enumerate(each["name"] for each in entry["outputs"])
        return {name: parts[str(at)] for at, name in named if str(at) in parts} | reply
    with suppress(ValueError):
        if isinstance(own := json.loads(parts.get("stdout", "")), dict):
            return own
    return reply
