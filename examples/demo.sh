#!/bin/sh
# What `make demo` runs. It touches nothing but the stack "demo" in the sandbox.
set -eu
cd "$(dirname "$0")/.."
unset HOTPLATE_STATE

step() {
  printf '\n# %s\n$ hotplate' "$1"
  shift
  printf ' %s' "$@"
  printf '\n'
  hotplate "$@"
}

if hotplate events demo --os-cloud sandbox >/dev/null 2>&1; then
  hotplate destroy demo --os-cloud sandbox --yes >/dev/null 2>&1
fi

step "Build a web tier on the sandbox, a stand-in cloud inside Hotplate." \
  apply demo -t examples/web-tier.yaml --os-cloud sandbox --yes
step "See what a bigger flavor and another image would do." \
  plan demo --existing -e examples/upgrade.yaml --os-cloud sandbox
step "Do it. A rebuild erases a disk, so --yes alone would be refused." \
  apply demo --existing -e examples/upgrade.yaml --os-cloud sandbox --yes --allow-data-loss-in worker

cat <<'END'

# To do the same on a real cloud, name one from your clouds.yaml:
  .venv/bin/hotplate apply demo -t examples/web-tier.yaml --os-cloud YOUR_CLOUD
END
