"""Every benchmark in turn, each in a process of its own. Run it on an otherwise idle machine."""

import subprocess
import sys

NAMES = (
    *("kernel", "targets", "matrix", "multiband", "live", "genicam", "replay", "commands"),
    *("refusals", "accuracy", "fitting", "study", "consumers", "rows", "spray", "view", "teach"),
)

failed = []
for name in NAMES:
    print(f"\n## {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]]).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
