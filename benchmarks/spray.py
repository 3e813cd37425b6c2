"""The sprayer: time per mask, edges and closing times at a Modbus server, and the closed loop."""

import secrets
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.common import QUICK
from fieldseg.cameras.masking import make_mask
from fieldseg.client import Subscriber
from fieldseg.consumers.spray.bench import Bench
from fieldseg.consumers.spray.settings import RowSettings, SprayConfig
from fieldseg.consumers.spray.simulate import simulate
from fieldseg.frame import Frame
from fieldseg.segment.segmenter import Segmenter
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings
from tests.spray.rig import ValveModule, logged, spraying, write_config
from tests.support import eventually, free_endpoint, running

FPS = 165
QUIET = {"stderr": subprocess.DEVNULL}
CLOSED_ROWS = "crop_spacing_mm = 50\nemergence = 1\n"  # they keep some valves open all the time


def mask_times(frames: int) -> Iterator[tuple[str, list[float]]]:
    """From the packed mask to the decision, with every edge that falls due in between."""
    segmenter = Segmenter()
    rows = SprayConfig(mode="between-rows", rows=RowSettings(spacing_mm=375))
    for name, config, settings in (
        ("fallow", SprayConfig(), FieldSettings(emergence=0)),
        ("fallow with 1,000 weeds/m²", SprayConfig(), FieldSettings(weeds_per_m2=1000)),
        ("between rows", rows, FieldSettings()),
    ):
        field, bench, seconds = Field(settings), Bench(config), []
        for index in range(frames):
            pixels = field.pixels(1000 * index / FPS, "BayerRG8", index)
            mask = make_mask(Frame(pixels, "BayerRG8", index, index * 10**9 // FPS, 0), segmenter)
            started = time.perf_counter()
            bench.see(mask, index / FPS + 0.005)
            seconds.append(time.perf_counter() - started)
        yield f"One 1936×1216 mask, {name}", seconds[1:]


@contextmanager
def trolley(valves: ValveModule, simulation: str, speed: float) -> Iterator[tuple]:
    """The daemon and an armed sprayer, as processes, with their default limits."""
    with tempfile.TemporaryDirectory() as name:
        folder, endpoint = Path(name), free_endpoint()
        (camera := folder / "camera.toml").write_text(
            f'endpoint = "{endpoint}"\n[simulation]\nspeed_m_s = {speed}\n{simulation}'
        )
        output = f'kind = "modbus"\nport = {valves.port}\nallow_test_masks = true'
        path = write_config(folder, endpoint, output, speed=f"fixed_m_s = {speed}")
        valves.writes.clear()
        with spraying(path, **QUIET), running("run", "--config", camera, **QUIET) as daemon:
            eventually(lambda: valves.any_open)
            yield daemon, endpoint, path


def edge_errors(valves: ValveModule, seconds: float) -> list[float]:
    """When each edge reached the server, against the plan. Late pulses count too."""
    with trolley(valves, "emergence = 0", speed=2) as (_, _, path):
        time.sleep(seconds)
        pulses = [pulse for pulse in logged(path, "pulse") if not pulse["cut_short"]]
        time.sleep(0.1)
    times, coils = map(np.array, zip(*valves.writes, strict=True))
    errors = []
    for pulse in pulses:
        for told, planned, value in (("opened", "planned_open", 1), ("closed", "planned_close", 0)):
            arrived = times[(times >= pulse[told]) & (coils[:, pulse["nozzle"] - 1] == value)][0]
            errors.append(abs(arrived - pulse[planned]))
    return errors


def closing_time(valves: ValveModule, upset: signal.Signals | None) -> float:
    """Without a signal, the camera goes black, and time counts from its last good frame."""
    blind = '[[simulation.faults]]\nkind = "black"\nafter_s = 2\nfor_s = 60\n'
    with trolley(valves, CLOSED_ROWS + ("" if upset else blind), speed=1) as (daemon, endpoint, _):
        if upset:
            time.sleep(1)
            eventually(lambda: valves.any_open)
            moment = time.monotonic()
            daemon.send_signal(upset)
        else:
            with Subscriber(endpoint) as masks:
                moment = masks.receive().captured_ns / 1e9
                while (mask := masks.receive()).valid:
                    moment = mask.captured_ns / 1e9
        time.sleep(0.5)
        last_open = max(index for index, (_, coils) in enumerate(valves.writes) if any(coils))
        return valves.writes[last_open + 1][0] - moment


def main() -> None:
    measured = list(mask_times(20 if QUICK else 1000))
    with ValveModule() as valves:
        measured.append(("Pulse edge against plan", edge_errors(valves, 2 if QUICK else 30)))
        for name, upset in (
            ("killing the daemon", signal.SIGKILL),
            ("freezing the daemon", signal.SIGSTOP),
            ("blinding the camera", None),
        ):
            seconds = [closing_time(valves, upset) for _ in range(1 if QUICK else 5)]
            measured.append((f"Valves closed after {name}", seconds))
    print("| Measure | Count | Median, ms | p99, ms | Worst, ms |\n|---|--:|--:|--:|--:|")
    for name, seconds in measured:
        figures = " | ".join(f"{ms:.2f}" for ms in np.percentile(seconds, [50, 99, 100]) * 1000)
        print(f"| {name} | {len(seconds)} | {figures} |")

    print("\n| Fresh seed | Weeds | Hit | Sprayed, m² | Lane sprayer: hit | Sprayed, m² |")
    print("|--:|--:|--:|--:|--:|--:|")
    for _ in range(1 if QUICK else 5):
        seed = 1000 + secrets.randbelow(10**6)
        ours = simulate(SprayConfig(), seed, **({"distance_mm": 3000} if QUICK else {})).figures
        cells = (
            f"{f['hit_rate']:.2%} | {f['sprayed_m2']:.1f}" for f in (ours, ours["lane_sprayer"])
        )
        print(f"| {seed} | {ours['weeds']} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
