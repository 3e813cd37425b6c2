import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from harvesters.util.pfnc import dict_by_names

from fieldseg.cameras.genicam import GenICamCamera, list_cameras
from fieldseg.cameras.protocol import CameraError, IncompleteFrameError
from fieldseg.cameras.settings import CameraSettings
from fieldseg.errors import InputError
from fieldseg.segment.develop import develop
from tests.cameras.rig import (
    COLOURS,
    SCENE,
    TLSIMU,
    TLSIMU_COLOUR,
    VIKY,
    Fault,
    fresh_rig,
    needs_tlsimu,
    next_frame,
    opened,
    sensor_view,
)
from tests.support import eventually

WIDTH = SCENE.shape[1]


def camera_on(producer, **settings):
    return GenICamCamera(CameraSettings(producers=[producer], **settings))


def rigged_frame(rows, name, padding=0, width=WIDTH):
    rig = fresh_rig()
    rig.control.show(rows, width, dict_by_names[name], padding)
    with opened(camera := camera_on(rig.producer, serial="0", fps=100)):
        return next_frame(camera)


def test_settings_are_applied_and_read_back():
    region = {"x": 0, "y": 0, "width": 320, "height": 200}
    nodes = {"BouncingBallSize": 30, "ChunkModeActive": False}
    camera = camera_on(VIKY, serial=1, fps=50, region=region, nodes=nodes, gains=(2, 1, 1.5))
    with opened(camera) as report:
        frame = next_frame(camera)
    assert report == {
        "serial": "1",
        "model": "Viky",
        "pixel_format": "RGBa8",
        "trigger": "off",
        "region": region,
        "fps": 50,
        "nodes": nodes,
    }
    assert (frame.pixels.shape, frame.gains) == ((200, 320, 4), (2, 1, 1.5))


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("name", ["BayerRG8", "BayerGB8", "BayerGR10", "BayerBG12", "BayerRG16"])
def test_bayer_frames_have_the_right_colours(name, padding):
    frame = rigged_frame(sensor_view(name), name, padding)
    assert np.array_equal(frame.pixels, sensor_view(name))
    assert np.array_equal(develop(frame.pixels, frame.pixel_format)[12, 8::16], COLOURS)


def test_padded_bgr_frames_have_the_right_colours():
    frame = rigged_frame(np.ascontiguousarray(SCENE[..., ::-1]), "BGR8", padding=5)
    assert np.array_equal(develop(frame.pixels, frame.pixel_format), SCENE)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("packing", ["p", "Packed"])
def test_packed_frames_are_unpacked(bits, packing):
    raw = sensor_view(f"BayerRG{bits}")
    if packing == "p":
        stream = (raw[..., None] >> np.arange(bits) & 1).reshape(len(raw), -1)
        rows = np.packbits(stream, axis=1, bitorder="little")
    else:
        high, low = np.divmod(raw, 1 << bits - 8)
        groups = high[:, ::2], low[:, ::2] | low[:, 1::2] << 4, high[:, 1::2]
        rows = np.dstack(groups).astype(np.uint8)
    frame = rigged_frame(rows, f"BayerRG{bits}{packing}", padding=2)
    assert frame.pixel_format == f"BayerRG{bits}"
    assert np.array_equal(frame.pixels, raw)


def test_a_short_buffer_is_incomplete():
    with pytest.raises(IncompleteFrameError, match="1,536 of 3,072 bytes"):
        rigged_frame(sensor_view("BayerRG8"), "BayerRG8", width=2 * WIDTH)


def test_frames_keep_their_pixels_when_the_buffers_are_reused():
    with opened(camera := camera_on(VIKY, serial="0", fps=100)):
        first = next_frame(camera)
        kept = first.pixels.copy()
        later = [next_frame(camera) for _ in range(15)]
    assert np.array_equal(first.pixels, kept)
    assert not np.array_equal(later[-1].pixels, kept)


@pytest.mark.parametrize("producer", [VIKY, pytest.param(TLSIMU, marks=needs_tlsimu)])
@pytest.mark.parametrize("skipped_look", [None, 1])
def test_a_stall_costs_counted_frames_and_yields_no_old_one(producer, skipped_look):
    with opened(camera := camera_on(producer, fps=100 if producer == VIKY else None)):
        acquirer = camera._stream._acquirer
        look = acquirer.try_fetch

        def skips_the_backlog():
            before = next_frame(camera)
            time.sleep(0.3)
            turns = count()  # when it is preempted, harvesters times out without a look
            acquirer.try_fetch = lambda **how: None if next(turns) == skipped_look else look(**how)
            after = next_frame(camera)
            fresh = after.captured_ns - before.captured_ns > 0.25e9
            return fresh and after.frame_id - before.frame_id > 6

        eventually(skips_the_backlog, 20)


@pytest.mark.parametrize("fault", [Fault.UNPLUGGED, Fault.VANISHED])
def test_an_unplugged_camera_is_released_and_opens_again(fault):
    rig = fresh_rig()
    with opened(camera := camera_on(rig.producer, serial="0")):
        rig.control.fault = fault
        with pytest.raises(CameraError):
            camera.grab(30)
        with pytest.raises(CameraError, match="no camera with serial 0"):
            camera.open()
        assert rig.control.open_devices == 0
        rig.control.fault = Fault.HEALTHY
        camera.open()
        assert next_frame(camera).pixel_format == "RGBa8"


def test_incomplete_buffers_are_told_from_silence():
    rig = fresh_rig()
    with opened(camera := camera_on(rig.producer, serial="0", fps=100)):
        rig.control.fault = Fault.INCOMPLETE
        with pytest.raises(IncompleteFrameError):
            camera.grab(30)
        rig.control.fault = Fault.SILENT
        assert camera.grab(0.1) is None


@needs_tlsimu
def test_with_no_serial_the_first_colour_camera_is_named_and_used(caplog):
    with opened(camera_on(TLSIMU)) as report:
        assert report["serial"] == TLSIMU_COLOUR
    assert "SN_InterfaceB_1" in caplog.text


@needs_tlsimu
def test_a_camera_that_waits_for_its_trigger_is_no_error():
    with opened(camera := camera_on(TLSIMU, serial=TLSIMU_COLOUR, trigger="Software")) as report:
        assert report["trigger"] == "Software"
        assert camera.grab(1.2) is None
    with opened(camera := camera_on(TLSIMU, serial=TLSIMU_COLOUR, trigger="off")):
        assert next_frame(camera).pixel_format == "RGB8"


@needs_tlsimu
def test_a_camera_that_accepts_bayer_and_sends_mono_is_refused():
    camera = camera_on(TLSIMU, serial="SN_InterfaceA_0")
    with opened(camera), pytest.raises(InputError, match="sends Mono8"):
        next_frame(camera)


def test_it_leaves_ctrl_c_alone_and_works_on_any_thread():
    def grab():
        with opened(camera := camera_on(VIKY, serial="0")):
            return next_frame(camera)

    handler = signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor() as other:
        assert other.submit(grab).result().pixels.shape == grab().pixels.shape
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pixel_format": "Mono8"}, "'Mono8'; use one of RGBa8"),
        ({"exposure_us": 500}, "ExposureTime: this camera does not offer it"),
        ({"region": {"width": 3, "height": 200}}, "Width to 3: .* Min = 100"),
        ({"nodes": {"PayloadSize": 1}}, "read-only"),
        ({"nodes": {"ChunkSelector": "Nope"}}, "use one of NrBounces"),
        ({"nodes": {"Root": 1}}, "cannot set Root"),
    ],
)
def test_a_refused_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message), opened(camera_on(VIKY, serial="0", **settings)):
        pass


def test_producers_come_from_the_environment(monkeypatch, tmp_path):
    (tmp_path / "broken.cti").write_text("not a library")
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f":{tmp_path}:{tmp_path}/gone:{VIKY.parent}:{VIKY}")
    assert [camera.serial for camera in list_cameras(CameraSettings())] == ["0", "1", "2"]
    with pytest.raises(InputError, match=r"broken\.cti: cannot load"):
        list_cameras(CameraSettings(producers=[tmp_path]))
    with pytest.raises(InputError, match=r"gone\.cti: .* missing"):
        list_cameras(CameraSettings(producers=[tmp_path / "gone.cti"]))
    monkeypatch.delenv("GENICAM_GENTL64_PATH")
    with pytest.raises(InputError, match="install the camera maker's SDK"):
        list_cameras(CameraSettings())


def test_a_producer_that_fails_to_search_is_not_taken_for_no_camera():
    rig = fresh_rig()
    rig.control.fault = Fault.CANNOT_SEARCH
    with pytest.raises(CameraError, match="a GenTL producer failed while looking for cameras"):
        list_cameras(CameraSettings(producers=[rig.producer]))
