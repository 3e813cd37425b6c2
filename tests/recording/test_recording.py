import json
import logging
import os
import random
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from fieldseg import Subscriber
from fieldseg.errors import InputError
from fieldseg.frame import PIXEL_FORMATS, Frame, Gains
from fieldseg.images.read import read_rgb
from fieldseg.recording import recorder as recorder_module
from fieldseg.recording.reader import read_recording
from fieldseg.recording.recorder import Recorder
from fieldseg.recording.settings import RecordingSettings
from fieldseg.recording.writer import RecordingFile
from fieldseg.segment.develop import develop
from tests.daemon.harness import SMALL, daemon, status_of
from tests.segment.trees import noise, red_from_blue
from tests.support import ROOT, eventually, fieldseg, free_endpoint, mutated, running

MODEL, SETTINGS = red_from_blue(), {"camera": {"fps": 30}}


def frame(number, shape=(4, 6)):
    return Frame(noise(shape, number), "BayerRG8", number, number + 5, 10**18 + number)


def write(path, frames):
    """Returns the file's size after each frame."""
    file, sizes = RecordingFile(path), []
    for each in frames:
        file.add(each, MODEL, SETTINGS)
        sizes.append(file.size)
    file.close()
    return sizes


def whole_frames(*paths):
    """Their number, once each is seen to be intact."""
    frames = [item.frame for path in sorted(paths) for item in read_recording(path)]
    assert all(np.array_equal(f.pixels, noise(f.pixels.shape, f.frame_id)) for f in frames)
    return len(frames)


def test_every_kind_of_frame_comes_back_and_is_a_standard_ros_image(tmp_path):
    kinds = [(f.name, noise(f.shape(3, 5), 0, 2**f.bits, f.dtype)) for f in PIXEL_FORMATS.values()]
    kinds.append((("red", "nir"), noise((3, 5, 2)).astype(np.float32)))
    frames = [Frame(p, name, 2**33, 5, 10**18 + 7, Gains(1.5, 1, 2)) for name, p in kinds]
    write(tmp_path / "r.mcap", frames)
    for sent, (read, model) in zip(frames, read_recording(tmp_path / "r.mcap"), strict=True):
        assert np.array_equal(read.pixels, sent.pixels) and read.pixels.dtype == sent.pixels.dtype
        assert replace(read, pixels=0, source="", replayed=False) == replace(sent, pixels=0)
        assert model == MODEL
    with (tmp_path / "r.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        images = [m.decoded_message for m in reader.iter_decoded_messages("/camera/image_raw")]
        ((*_, settings),) = reader.iter_messages("/fieldseg/settings")
    assert json.loads(settings.data) == SETTINGS
    assert [bytes(image.data) for image in images] == [f.pixels.tobytes() for f in frames]
    assert {"rgb8", "bgra8", "bayer_rggb8", "bayer_gbrg16", "32FC2"} < {i.encoding for i in images}
    assert (images[0].step, images[0].header.stamp.nanosec) == (15, 7)


def test_after_truncation_at_any_byte_every_whole_frame_is_read(tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    path = tmp_path / "r.mcap"
    ends = write(path, map(frame, range(3)))
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        assert whole_frames(path) == sum(end <= size for end in ends)


def test_zeros_left_by_a_power_cut_from_any_byte_on_end_the_file(tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    ends = write(path := tmp_path / "r.mcap", map(frame, range(3)))
    for size in reversed(range(ends[0], ends[-1] + 1)):
        os.truncate(path, size)
        os.truncate(path, 10**9)
        assert whole_frames(path) == sum(end <= size for end in ends)


def test_a_last_frame_whose_blocks_never_reached_the_disk_is_left_out(tmp_path):
    ends = write(path := tmp_path / "r.mcap", (frame(number, (100, 100)) for number in range(3)))
    os.truncate(path, ends[-1] - 5000)
    os.truncate(path, ends[-1])
    assert whole_frames(path) == 2


def test_a_black_last_frame_of_a_finished_file_is_kept(tmp_path):
    write(tmp_path / "r.mcap", [replace(frame(0), pixels=np.zeros((100, 100), np.uint8))])
    assert len(list(read_recording(tmp_path / "r.mcap"))) == 1


def test_damage_is_named_and_never_a_crash(tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    path, refused = tmp_path / "r.mcap", 0
    write(path, map(frame, range(3)))
    whole = path.read_bytes()
    for seed in range(3000):
        path.write_bytes(mutated(whole, seed))
        try:
            for read, _ in read_recording(path):
                develop(read.pixels, read.pixel_format, read.gains)
        except InputError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 500


KILLED_RECORDERS = """
import itertools, os, sys
from pathlib import Path
from fieldseg.recording.writer import RecordingFile
from tests.recording.test_recording import MODEL, SETTINGS, frame

for path in sys.stdin:
    if os.fork() == 0:
        file = RecordingFile(Path(path.strip()))
        print(os.getpid(), flush=True)
        for number in itertools.count():
            file.add(frame(number, (600, 800)), MODEL, SETTINGS)
            os.write(1, b".")
    os.wait()
    print(flush=True)
"""


def test_fifty_kills_lose_no_finished_frame(tmp_path):
    rng, pipes = random.Random(0), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    total = 0
    with running("-c", KILLED_RECORDERS, program=[sys.executable], cwd=ROOT, **pipes) as parent:
        for turn in range(50):
            path = tmp_path / f"{turn}.mcap"
            print(path, file=parent.stdin, flush=True)
            child = int(parent.stdout.readline())
            time.sleep(rng.uniform(0, 0.03))
            os.kill(child, signal.SIGKILL)
            finished = parent.stdout.readline().count(".")
            assert whole_frames(path) in (finished, finished + 1)
            total += finished
            path.unlink()
    assert total > 50


def record(count, shape=(100, 100), **settings):
    recorder = Recorder(RecordingSettings(**settings))
    for number in range(count):
        recorder.offer(frame(number, shape), MODEL, SETTINGS)
    recorder.close()
    return recorder


def test_files_rotate_and_a_second_run_keeps_the_first(tmp_path):
    for _ in range(2):
        record(30, folder=tmp_path, every=3, file_mb=0.04)
    assert len(list(tmp_path.iterdir())) == 6
    assert whole_frames(*tmp_path.iterdir()) == 20


def test_a_nearly_full_disk_costs_counted_frames(tmp_path):
    recorder = record(5, folder=tmp_path, keep_free_mb=1e12)
    assert (recorder.recorded, recorder.missed, list(tmp_path.iterdir())) == (0, 5, [])


def test_a_slow_disk_costs_counted_frames(tmp_path, monkeypatch):
    add = RecordingFile.add
    monkeypatch.setattr(RecordingFile, "add", lambda *call: (time.sleep(0.05), add(*call)))
    monkeypatch.setattr(recorder_module, "MAX_QUEUED_BYTES", 30_000)
    recorder = record(100, folder=tmp_path)
    assert 0 < recorder.missed == 100 - whole_frames(*tmp_path.iterdir())


def test_masks_flow_on_while_writes_fail(tmp_path):
    endpoint, settings = free_endpoint(), SMALL + '[recording]\nfolder = "r"\n'
    with daemon(tmp_path, endpoint, settings=settings) as process, Subscriber(endpoint) as masks:
        eventually(lambda: status_of(endpoint).recorded)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (300_000, 300_000))
        eventually(lambda: status_of(endpoint).not_recorded > 50)
        assert masks.receive(30).valid
    assert "recording paused" in (tmp_path / "log").read_text()
    assert sum(1 for path in (tmp_path / "r").iterdir() for _ in read_recording(path))


def test_replay_reproduces_the_live_masks_through_a_reload_and_a_kill(tmp_path):
    endpoint, models, live = free_endpoint(), [red_from_blue(3), red_from_blue(9)], {}
    balanced = SMALL.replace(
        "fps = 100", 'fps = 30\ngains = [1.1, 1, 0.9]\npixel_format = "BayerGR12"'
    )
    models[0].save(tmp_path / "m.json")
    settings = balanced + '[recording]\nfolder = "r"\n'
    with (
        Subscriber(endpoint, every_frame=True) as masks,
        daemon(tmp_path, endpoint, settings=settings, model="m.json") as process,
    ):
        while sum(mask.model_hash == models[1].hash for mask in live.values()) < 5:
            mask = masks.receive(60)
            if mask.valid:
                live[mask.frame_id] = mask
            if len(live) == 3:
                models[1].save(tmp_path / "m.json")
                process.send_signal(signal.SIGHUP)
        eventually(lambda: status_of(endpoint).recorded > max(live))
    assert "cut short" in fieldseg("replay", tmp_path / "r", "--out", tmp_path / "out").stderr
    (folder,) = (tmp_path / "out").iterdir()
    for frame_id, mask in live.items():
        assert np.array_equal(cv2.imread(str(folder / f"{frame_id:08d}.png"), 0) > 0, mask.array)


def test_record_then_export(tmp_path):
    (tmp_path / "c.toml").write_text(SMALL.replace("fps = 100", "gains = [1.5, 1, 1]"))
    fieldseg("record", "--config", tmp_path / "c.toml", "--out", tmp_path / "r", "--frames", 6)
    fieldseg("export", tmp_path / "r", "--out", tmp_path / "png", "--every", 2)
    frames = [item.frame for item in read_recording(*(tmp_path / "r").iterdir())]
    exported = [read_rgb(path) for path in sorted((tmp_path / "png").rglob("*.png"))]
    assert len(frames) == 6
    assert np.array_equal(
        exported, [develop(f.pixels, "BayerRG8", Gains(1.5)) for f in frames[::2]]
    )


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "r.mcap").write_text("just some text, long enough")
    with pytest.raises(InputError, match="not a fieldseg recording"):
        list(read_recording(tmp_path / "r.mcap"))
