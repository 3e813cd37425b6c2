"""The real daemon on each camera stack, seen by a subscriber."""

import os
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest
from harvesters.util.pfnc import dict_by_names

from tests.cameras.rig import (
    SCENE,
    TLSIMU,
    VIKY,
    Fault,
    break_and_mend,
    daemon_on,
    fresh_rig,
    needs_tlsimu,
    sensor_view,
    valid_mask,
)
from tests.support import fieldseg, free_endpoint

STILL = "[checks]\nfrozen = false\nsilence_s = 0.1\n"


def test_viky_needs_only_the_environment_variable():
    environment = os.environ | {"GENICAM_GENTL64_PATH": str(VIKY.parent)}
    options = "--camera", "genicam", "--frames", 5, "--endpoint", free_endpoint()
    assert "model Viky" in fieldseg("run", *options, env=environment).stderr


@needs_tlsimu
def test_tlsimu_at_full_size(tmp_path):
    config = f"""[camera]
        kind = "genicam"
        producers = ["{TLSIMU}"]
        region = {{ width = 1936, height = 1216 }}"""
    with daemon_on(config, tmp_path) as (_, masks):
        assert valid_mask(masks).array.shape == (1216, 1936)


def footprint(process):
    """Threads, descriptors and resident megabytes."""
    folder = Path("/proc", str(process.pid))
    pages = int((folder / "statm").read_text().split()[1])
    counts = (len(list((folder / name).iterdir())) for name in ("task", "fd"))
    return np.array([*counts, pages * os.sysconf("SC_PAGE_SIZE") / 1e6])


@pytest.mark.parametrize(
    ("kind", "serial", "code", "faults", "count"),
    [
        ("genicam", "0", dict_by_names["BayerRG8"], ("UNPLUGGED", "SILENT", "INCOMPLETE"), 50),
        ("ximea", "RGB2", 1, ("UNPLUGGED", "SILENT", "VANISHED"), 9),
    ],
)
def test_faults_in_a_row_leave_nothing_behind(tmp_path, kind, serial, code, faults, count):
    rig = fresh_rig()
    rig.control.show(sensor_view("BayerRG8"), SCENE.shape[1], code, padding=8)
    config = f'model = "exg"\n[camera]\nkind = "{kind}"\nserial = "{serial}"\nfps = 100\n{STILL}'
    faults = cycle(Fault[name] for name in faults)
    with daemon_on(config, tmp_path, env=rig.environment()) as (daemon, masks):
        footprints = []
        for fault in islice(faults, count):
            meanwhile, _ = break_and_mend(rig, masks, fault)
            assert not any(mask.valid for mask in meanwhile)
            assert valid_mask(masks).array[12, 8::16].tolist() == [False, True, False, False]
            footprints.append(footprint(daemon))
    # The lowest of several, because the allocator keeps a freed frame now and then.
    threads, descriptors, megabytes = np.min(footprints[-6:], 0) - np.max(footprints[:3], 0)
    assert threads <= 0
    assert descriptors <= 0
    assert megabytes < 4
