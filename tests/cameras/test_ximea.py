import ctypes
import time
from pathlib import Path

import numpy as np
import pytest

from fieldseg.cameras.protocol import CameraError
from fieldseg.cameras.settings import CameraSettings
from fieldseg.cameras.ximea import XimeaCamera
from fieldseg.errors import InputError
from fieldseg.segment.develop import develop
from tests.cameras.rig import COLOURS, SCENE, Fault, fresh_rig, next_frame, opened, sensor_view
from tests.support import eventually, fieldseg

PATTERNS = {"RG": 1, "BG": 4, "GR": 5, "GB": 6}
WIDTH = SCENE.shape[1]


@pytest.fixture
def control():
    rig = fresh_rig()
    ctypes.CDLL(rig.m3api)  # its soname answers the wrapper's request for the SDK
    rig.control.show(sensor_view("BayerRG8"), WIDTH, PATTERNS["RG"])
    return rig.control


def ximea(**settings):
    return XimeaCamera(CameraSettings(kind="ximea", **settings))


@pytest.mark.parametrize("name", ["BayerRG8", "BayerBG8", "BayerGR10", "BayerGB12", "BayerRG16"])
def test_padded_bayer_frames_have_the_sensors_pattern_and_the_right_colours(control, name):
    control.show(sensor_view(name), WIDTH, PATTERNS[name[5:7]], padding=6)
    with opened(camera := ximea(pixel_format=f"BayerRG{name[7:]}")):
        frame = next_frame(camera)
        control.show(sensor_view(name) * 0, WIDTH, control.format)
        next_frame(camera)  # overwrites the driver's ring
    assert frame.pixel_format == name
    assert np.array_equal(develop(frame.pixels, name)[12, 8::16], COLOURS)


def test_rgb24_is_blue_first(control):
    control.show(np.ascontiguousarray(SCENE[..., ::-1]), WIDTH, PATTERNS["RG"], padding=4)
    with opened(camera := ximea(pixel_format="BGR8", white_balance=(2, 1, 1.5))) as report:
        frame = next_frame(camera)
    assert np.array_equal(develop(frame.pixels, frame.pixel_format), SCENE)
    assert report["white_balance"] == [2, 1, 1.5]


def test_settings_are_read_back_and_adjustments_are_named(control, caplog):
    region = {"x": 17, "y": 8, "width": 640, "height": 480}
    asked = {"exposure_us": 250, "gain_db": 3.5, "nodes": {"limit_bandwidth": 2000}}
    with opened(ximea(**asked, fps=500, region=region, trigger="Line1")) as report:
        assert report == asked | {
            "serial": "RGB2",
            "model": "MC023CG-SY",
            "pixel_format": "BayerRG8",
            "region": region | {"x": 16},
            "fps": 165,
            "trigger": "edge_rising",
        }
    assert "camera.fps is 500, but the camera uses 165" in caplog.text
    assert "x = 16" in caplog.text


def test_frame_ids_count_on_past_32_bits(control):
    control.first_number = 2**32 - 2
    with opened(camera := ximea()):
        assert np.diff([next_frame(camera).frame_id for _ in range(5)]).tolist() == [1] * 4


def test_capture_time_is_the_exposures_and_not_the_arrivals(control):
    with opened(camera := ximea()):

        def predates_the_request():  # the stand-in exposes 30 ms before it delivers
            asked = time.monotonic_ns()
            return asked - 10**9 < next_frame(camera).captured_ns < asked - 10**7

        eventually(predates_the_request, 20)


@pytest.mark.parametrize("fault", [Fault.UNPLUGGED, Fault.VANISHED])
def test_an_unplug_is_told_from_waiting_for_a_trigger(control, fault):
    with opened(camera := ximea(trigger="Line1")):
        assert camera.grab(0.01) is None
        control.fault = fault
        with pytest.raises(CameraError, match="lost the camera"):
            camera.grab(0.01)
        with pytest.raises(CameraError, match="no camera with serial RGB2"):
            camera.open()
        assert control.open_devices == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serial": "MONO1"}, "needs a colour camera"),
        ({"gain_db": 99}, "cannot set gain to 99"),
        ({"pixel_format": "RGB8"}, "use one of BayerRG8"),
        ({"white_balance": "auto"}, "use gains"),
        ({"trigger": "Line"}, "'Line1'"),
        ({"nodes": {"nope": 1}}, "no such parameter"),
        ({"nodes": {"gpi_mode": "on"}}, "use one of XI_GPI_OFF"),
        ({"nodes": {"width": "wide"}}, "Integer values"),
        ({"nodes": {"imgdataformat": "XI_MONO8"}}, "XI_MONO8 frames"),
    ],
)
def test_a_refused_setting_is_named(control, settings, message):
    with pytest.raises(InputError, match=message), opened(ximea(**settings)):
        pass
    assert control.open_devices == 0


@pytest.mark.skipif(Path("/usr/lib/libm3api.so.2").exists(), reason="the SDK is installed")
def test_a_missing_sdk_says_what_to_install():
    done = fieldseg("balance", "--camera", "ximea", status=1)
    assert "install the XIMEA Linux Software Package" in done.stderr
