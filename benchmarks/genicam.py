"""Latency through the GenICam path, and recovery from camera faults, as a subscriber sees them."""

import subprocess
import tempfile
from itertools import cycle, islice

import numpy as np
from harvesters.util.pfnc import dict_by_names

from benchmarks.common import QUICK, print_table
from tests.cameras import rig

FAULTS = (rig.Fault.UNPLUGGED, rig.Fault.SILENT, rig.Fault.INCOMPLETE)


def latency(camera: str, width: int, height: int, frames: int) -> tuple[float, ...]:
    """TLSimu stamps its frames, so the age of a mask includes polling and the copy."""
    config = f"""[camera]
        {camera}
        pixel_format = "RGB8"
        region = {{ width = {width}, height = {height} }}"""
    with (
        tempfile.TemporaryDirectory() as folder,
        rig.daemon_on(config, folder, stderr=subprocess.DEVNULL) as (_, masks),
    ):
        for _ in range(frames // 10):
            rig.valid_mask(masks)
        seen = [((mask := rig.valid_mask(masks)).age, mask.captured_ns) for _ in range(frames)]
    ages, captured = np.array(seen).T
    return (frames - 1) / np.ptp(captured) * 1e9, *np.percentile(ages * 1000, (50, 99))


def recoveries(count: int) -> dict[rig.Fault, list[float]]:
    """Seconds from the camera's return to the next valid mask, for faults in a row."""
    bench = rig.fresh_rig()
    picture = rig.sensor_view("BayerRG8")
    bench.control.show(picture, picture.shape[1], dict_by_names["BayerRG8"])
    config = '[camera]\nkind = "genicam"\nserial = "0"\nfps = 100\n[checks]\nfrozen = false'
    options = {"env": bench.environment(), "stderr": subprocess.DEVNULL}
    seconds = {fault: [] for fault in FAULTS}
    # Outages of different lengths meet the back-off at every stage.
    outages = np.random.default_rng(0).uniform(0, 3, count)
    with rig.daemon_on(config, bench.folder, **options) as (_, masks):
        for fault, outage in zip(islice(cycle(FAULTS), count), outages, strict=True):
            seconds[fault].append(rig.break_and_mend(bench, masks, fault, outage)[1])
    return seconds


def main() -> None:
    width, height, frames, faults = (320, 240, 30, 3) if QUICK else (1936, 1216, 3000, 50)

    cameras = {"Simulated, no driver": "fps = 110"}
    if rig.TLSIMU.exists():
        cameras["GenICam, TLSimu"] = (
            f'kind = "genicam"\nproducers = ["{rig.TLSIMU}"]\nserial = "{rig.TLSIMU_COLOUR}"'
        )
    print_table(
        (f"RGB8 at {width}×{height}", "fps", "Median age, ms", "p99, ms"),
        [(name, *latency(camera, width, height, frames)) for name, camera in cameras.items()],
    )
    print_table(
        ("Fault", "Times", "Median recovery, s", "Worst, s"),
        [
            (fault.name.lower(), len(seconds), np.median(seconds), max(seconds))
            for fault, seconds in recoveries(faults).items()
        ],
    )


if __name__ == "__main__":
    main()
