"""`fieldseg watch`: the mask stream as a subscriber sees it."""

from fieldseg.cli.options import Endpoint, FrameLimit

_REFRESH_S = 0.5


def watch(endpoint: Endpoint = None, frames: FrameLimit = None) -> None:
    """Show the rate, age and plant cover of the masks that arrive."""
    import sys
    import time
    from contextlib import nullcontext
    from functools import partial

    from fieldseg.cli.terminal import status_line, stop_on_signals
    from fieldseg.client import Subscriber
    from fieldseg.wire import DEFAULT_ENDPOINT

    stop = stop_on_signals()
    display = status_line() if sys.stdout.isatty() else nullcontext(partial(print, flush=True))
    received = counted = 0
    shown = 0.0
    with Subscriber(endpoint or DEFAULT_ENDPOINT) as masks, display as show:
        while not stop.is_set() and received != frames:
            try:
                mask = masks.receive(timeout=1)
            except TimeoutError as error:
                show(f"SILENT: {error}")
                continue
            received += 1
            if (elapsed := time.monotonic() - shown) < _REFRESH_S:
                continue
            parts = [f"frame {mask.frame_id}", f"{mask.width}×{mask.height}"]
            parts += [f"{(received - counted) / elapsed:.0f} fps"] * (counted > 0)
            parts += [f"age {mask.age * 1000:.1f} ms"]
            parts += [f"cover {mask.plant_cover:.1%}"] if mask.valid else []
            parts += ["simulated"] * mask.simulated + ["replayed"] * mask.replayed
            show(" · ".join(parts) if mask.valid else f"NOT VALID: {mask.fault}")
            counted, shown = received, time.monotonic()
