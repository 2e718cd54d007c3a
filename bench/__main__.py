"""Runs every benchmark, or those named. Each also runs by itself, with options: python -m bench.NAME --help"""

import subprocess
import sys

# `plans` comes last, since it leaves the lab crowded.
NAMES = ("scale", "compare", "serve", "salt", "images", "lxc", "adopt", "capture", "plans")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"there is no benchmark {', '.join(sorted(unknown))}; there are {', '.join(NAMES)}")
codes = []
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    codes.append(subprocess.run([sys.executable, "-m", f"bench.{name}"], check=False).returncode)
sys.exit(any(codes))
