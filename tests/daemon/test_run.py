import re
import shutil
import signal
import subprocess
import sys
import time
from itertools import groupby
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest

from fieldseg import Subscriber
from fieldseg.monitor import Preview, side_endpoint
from fieldseg.segment import reference
from fieldseg.segment.model import load_model
from fieldseg.sockets import Inlet
from fieldseg.wire import Fault
from tests.daemon.harness import SMALL, daemon, expected_mask, resident_mb, status_of
from tests.support import ROOT, eventually, fieldseg, free_endpoint, free_port, running


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    endpoint, port = free_endpoint(), free_port()
    settings = f"{SMALL}[metrics]\nport = {port}\n"
    with daemon(tmp_path_factory.mktemp("live"), endpoint, settings=settings):
        eventually(lambda: status_of(endpoint).frames)
        yield endpoint, port


def test_subscribers_get_the_mask_of_the_cameras_frame(live):
    with Subscriber(live[0]) as masks:
        mask = masks.receive(30)
    assert mask.simulated and not mask.replayed
    assert mask.model_hash == load_model("exg").hash
    assert mask.age > 0
    assert np.array_equal(mask.array, expected_mask(mask.frame_id))


@pytest.mark.parametrize("language", ["python", "c"])
def test_the_examples(live, language, tmp_path):
    command = [sys.executable, ROOT / "examples/subscriber.py"]
    if language == "c":
        if not shutil.which("cc") or not Path("/usr/include/zmq.h").exists():
            pytest.skip("needs a C compiler and libzmq's headers")
        command = [tmp_path / "subscriber"]
        source = ROOT / "examples/subscriber.c"
        subprocess.run(["cc", "-Wall", "-Werror", source, "-o", *command, "-lzmq"], check=True)
    printed = subprocess.check_output([*command, live[0], "3"], text=True)
    frame_id, plants = map(int, re.search(r"frame (\d+): (\d+) plant", printed).groups())
    assert plants == expected_mask(frame_id).sum() > 0


def test_watch(live):
    assert "322×200" in fieldseg("watch", "--endpoint", live[0], "--frames", 3).stdout


def test_the_client_needs_neither_numba_nor_opencv():
    script = "import sys, fieldseg; fieldseg.Subscriber; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "zmq" in loaded
    assert not {"numba", "cv2", "pydantic"} & set(loaded)


def test_status_and_metrics(live):
    status = status_of(live[0])
    assert (status.camera_state, status.fault, status.camera["width"]) == ("streaming", "", 322)
    assert 0 < status.plant_cover < 0.5
    metrics = urlopen(f"http://127.0.0.1:{live[1]}/metrics").read().decode()
    assert float(re.search(r"\nfieldseg_frames_total (.*)", metrics)[1]) >= status.frames
    assert 'fieldseg_camera_state{state="streaming"} 1.0' in metrics


def test_a_preview_holds_a_frame_and_its_own_mask(live):
    with Inlet(side_endpoint(live[0], "preview")) as previews:
        frame, mask = Preview.decode(previews.read(30))
    assert np.array_equal(
        mask.array, reference.segment(load_model("exg"), frame.pixels, "BayerRG8")
    )


def test_a_second_daemon_is_turned_away(live):
    assert "already in use" in fieldseg("run", "--endpoint", live[0], status=1).stderr


def test_a_subscriber_outlives_restarts_and_signals_stop_cleanly(tmp_path):
    endpoint, runs = free_endpoint(), set()
    with Subscriber(endpoint) as masks:
        for stop in (signal.SIGINT, signal.SIGTERM):
            with daemon(tmp_path, endpoint) as process:
                runs.add(masks.receive(60).run_id)
                process.send_signal(stop)
                assert process.wait(30) == 0
            time.sleep(0.6)
            with pytest.raises(TimeoutError):
                masks.receive(0.1)
    assert len(runs) == 2
    assert "fieldseg watch --endpoint" in (tmp_path / "log").read_text()


def test_a_frozen_subscriber_costs_the_daemon_no_memory(tmp_path):
    endpoint = free_endpoint()
    with (
        daemon(tmp_path, endpoint, settings="") as process,
        running("watch", "--endpoint", endpoint, stdout=subprocess.PIPE) as watcher,
    ):
        eventually(lambda: "cover" in watcher.stdout.readline())
        watcher.send_signal(signal.SIGSTOP)
        start = eventually(lambda: (n := status_of(endpoint).frames) > 100 and n)
        before = resident_mb(process)
        eventually(lambda: status_of(endpoint).frames > start + 400)  # 118 MB of masks
        assert resident_mb(process) < before + 30


def test_faults_are_published_and_pass(tmp_path):
    kinds = ["black", "white", "frozen", "incomplete", "silence", "unplug"]
    plan = "".join(
        f'[[simulation.faults]]\nkind = "{kind}"\nafter_s = {0.5 + 1.8 * turn}\nfor_s = 1\n'
        for turn, kind in enumerate(kinds)
    )
    endpoint, seen = free_endpoint(), []
    with (
        Subscriber(endpoint, every_frame=True) as masks,
        daemon(tmp_path, endpoint, settings=SMALL + plan),
    ):
        while Fault.NO_CAMERA not in seen or seen[-1] is not Fault.NONE:
            seen.append(masks.receive(60).fault)
    faults = [fault.name for fault, _ in groupby(filter(None, seen))]
    expected = ["BLACK", "BLOWN_OUT", "FROZEN", "INCOMPLETE_FRAME", "CAMERA_SILENT", "NO_CAMERA"]
    remaining = iter(faults)
    assert all(name in remaining for name in expected), faults
    assert "Masks are not valid: the picture is black" in (tmp_path / "log").read_text()


def test_a_hung_driver_ends_the_process(tmp_path):
    hang = (
        '[[simulation.faults]]\nkind = "hang"\nafter_s = 0.3\nfor_s = 999\n[checks]\nwedged_s = 2'
    )
    endpoint = free_endpoint()
    with (
        Subscriber(endpoint) as masks,
        daemon(tmp_path, endpoint, settings=SMALL + hang) as process,
    ):
        eventually(lambda: masks.receive(60).fault is Fault.CAMERA_SILENT)
        assert process.wait(60) == 1
    assert "driver has hung" in (tmp_path / "log").read_text()


def test_it_stops_after_its_frames_and_says_when_it_cannot_keep_up():
    log = fieldseg("run", "--endpoint", free_endpoint(), "--fps", 10_000, "--frames", 20).stderr
    assert "Stopped: frame 20 " in log
    assert "cannot hold the camera's" in log
