"""The built-in models compiled for lesser processors, while OpenCV keeps all of this one."""

import os
import subprocess
import sys

from fieldseg.segment.lanes import WIDE

SCRIPT = "from benchmarks.kernel import BUILT_IN, compare; compare(BUILT_IN)"
TARGETS = ({"x86-64-v3": "+avx2"} if WIDE else {}) | {"generic": ""}

if __name__ == "__main__":
    for name, features in TARGETS.items():
        print(f"\nNUMBA_CPU_NAME={name} NUMBA_CPU_FEATURES={features}", flush=True)
        target = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
        command = [sys.executable, "-c", SCRIPT, *sys.argv[1:]]
        subprocess.run(command, env=os.environ | target, check=True)
