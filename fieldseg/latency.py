"""Setting up the interpreter for a loop that must answer within milliseconds."""

import gc
import sys

_GIL_TURN_S = 0.0002  # how long another thread's Python may keep the loop waiting


def prefer_low_latency() -> None:
    """Call it once everything is loaded."""
    sys.setswitchinterval(_GIL_TURN_S)
    gc.freeze()  # or a full collection walks all of numba between two frames
