import numpy as np
import pytest

from fieldseg.cameras.clock import ClockMap, FrameCounter
from fieldseg.cameras.driver import CameraInfo, choose
from fieldseg.cameras.protocol import CameraError

MS = 1_000_000
EXPOSURE, TRANSIT, PERIOD = 2 * MS, 5 * MS, 6 * MS
EXPOSED = 10**13 + np.arange(5000) * PERIOD


def errors(clock, stamps, arrivals):
    mapped = map(clock.exposed_ns, stamps.tolist(), arrivals.tolist())
    return np.array(list(mapped)) - EXPOSED


def arrivals():
    delays = np.random.default_rng(1).exponential(MS, len(EXPOSED)).astype(int)
    delays[3000] = 3000 * MS  # a stall
    return EXPOSED + EXPOSURE + TRANSIT + delays


@pytest.mark.parametrize("drift", [-80e-6, 0, 80e-6])
def test_jitter_stalls_and_drift_do_not_move_the_capture_time(drift):
    stamps = ((EXPOSED - EXPOSED[0]) * (1 + drift)).astype(int) + 77
    late = errors(ClockMap(EXPOSURE), stamps, arrivals())[50:] - TRANSIT
    assert np.abs(late).max() < 0.4 * MS


def test_a_latched_clock_also_removes_the_time_in_transit():
    clock = ClockMap(EXPOSURE)
    clock.synchronise(9000, 500, 11000)
    clock.synchronise(20000, 10600, 900 * MS)  # too slow an answer to trust
    assert not errors(clock, EXPOSED - 9500, arrivals())[:3000].any()


def test_a_latch_of_another_clock_is_ignored():
    clock = ClockMap(EXPOSURE)
    clock.synchronise(0, 10**12, 0)
    assert np.abs(errors(clock, EXPOSED, arrivals())[50:] - TRANSIT).max() < 0.4 * MS


def test_a_clock_that_restarts_is_followed_at_once():
    stamps = (EXPOSED - EXPOSED[0]) % (1000 * PERIOD) + 1
    assert np.abs(errors(ClockMap(EXPOSURE), stamps, EXPOSED + EXPOSURE)).max() == 0


def test_without_timestamps_the_exposure_ended_on_arrival():
    assert ClockMap(EXPOSURE).exposed_ns(0, 50 * MS) == 48 * MS


@pytest.mark.parametrize(
    ("numbers", "steps"),
    [
        ([1, 2, 5], [1, 3]),
        ([65534, 65535, 1, 2], [1, 1, 1]),
        ([65534, 2], [3]),
        ([65535, 65536, 65540], [1, 4]),
        ([2**32 - 1, 1], [2]),
        ([500, 0, 1], [1, 1]),
        ([0, 0, 0], [1, 1]),
    ],
)
def test_the_count_survives_wraps_and_resets(numbers, steps):
    assert np.diff(list(map(FrameCounter().count, numbers))).tolist() == steps


def test_the_choice_does_not_depend_on_the_order_of_discovery():
    cameras = [CameraInfo("1", "mono"), CameraInfo("2", "colour"), CameraInfo("3", "colour")]
    for found in (cameras, cameras[::-1]):
        assert choose(found, None, lambda camera: camera.model == "colour").serial == "2"
    with pytest.raises(CameraError, match=r"serial 2; found 3 \(colour\)"):
        choose(cameras[2:], "2", bool)
