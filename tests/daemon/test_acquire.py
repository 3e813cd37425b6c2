import time
from contextlib import contextmanager

import numpy as np
import pytest

from fieldseg.cameras.health import Checks, examine
from fieldseg.cameras.settings import CameraSettings
from fieldseg.cameras.simulated import SimulatedCamera
from fieldseg.daemon.acquire import Acquisition
from fieldseg.daemon.mailbox import Mailbox
from fieldseg.frame import Frame
from fieldseg.simulation.settings import FieldSettings
from fieldseg.wire import Fault
from tests.segment.trees import noise
from tests.support import eventually


@contextmanager
def acquiring(fault=None, **settings):
    camera = SimulatedCamera(CameraSettings(**settings), FieldSettings(width=64, height=48))
    camera.fault, frames = fault, []
    acquisition = Acquisition(camera, Checks(), frames.append)
    acquisition.start()
    try:
        yield camera, acquisition, frames
    finally:
        acquisition.stop()


def test_the_newest_item_wins_and_drops_are_counted():
    mailbox = Mailbox()
    for item in "abc":
        mailbox.put(item)
    assert (mailbox.take(0), mailbox.take(0), mailbox.dropped) == ("c", None, 2)


def test_a_camera_missing_at_boot_is_picked_up_later():
    with acquiring("unplug") as (camera, acquisition, frames):
        assert eventually(lambda: acquisition.trouble).fault is Fault.NO_CAMERA
        assert not frames
        camera.fault = None
        eventually(lambda: frames)
        assert (acquisition.faults, frames[0].frame_id) == (1, 0)


def test_frames_lost_in_the_camera_are_counted_and_leave_a_gap():
    with acquiring() as (camera, acquisition, frames):
        eventually(lambda: frames)
        camera.fault = "incomplete"
        eventually(lambda: acquisition.trouble)
        camera.fault = None
        eventually(lambda: acquisition.lost)
    assert frames[-1].frame_id + 1 == len(frames) + acquisition.lost


def test_waiting_for_a_trigger_is_no_fault():
    with acquiring(trigger="Line1") as (_, acquisition, frames):
        time.sleep(2.3)
        assert (acquisition.state, acquisition.faults, frames) == ("waiting for trigger", 0, [])


@pytest.mark.parametrize(
    ("pixels", "layout", "fault"),
    [
        (noise((90, 90), top=6), "BayerRG8", Fault.BLACK),
        (noise((90, 90), top=100, dtype=np.uint16), "BayerRG12", Fault.BLACK),
        (noise((90, 90), top=4096, dtype=np.uint16), "BayerRG12", Fault.NONE),
        (np.full((90, 90), 4095, np.uint16), "BayerRG12", Fault.BLOWN_OUT),
        (np.full((9, 9, 4), (0, 0, 0, 255), np.uint8), "RGBa8", Fault.BLACK),
        (np.full((9, 9, 2), 0.4, np.float32), ("red", "nir"), Fault.NONE),
    ],
)
def test_blind_frames_are_judged_on_their_own_scale(pixels, layout, fault):
    assert examine(Frame(pixels, layout, 0, 0, 0), None, Checks()).fault is fault


def test_one_changed_pixel_is_not_frozen():
    before = Frame(noise((400, 400)), "BayerRG8", 0, 0, 0)
    after = Frame(before.pixels.copy(), "BayerRG8", 1, 0, 0)
    assert examine(after, before, Checks()).fault is Fault.FROZEN
    after.pixels[1, 1] ^= 1
    assert examine(after, before, Checks()).fault is Fault.NONE
