"""The sprayer's logic, on a clock that only counts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldseg.consumers.spray import sprayer
from fieldseg.consumers.spray.events import Gap, Pulse
from fieldseg.consumers.spray.lookout import Sighting, Source
from fieldseg.consumers.spray.stretches import Stretches
from fieldseg.wire import Fault
from tests.spray.scenes import Drive, as_mask, config, picture

WEED = (20, 60, 1000, 1040)
CARPET = (-200, 200, -1e9, 1e9)
RECEIVER = {"port": "test"}


def spans(*expected, within=2.5):
    return pytest.approx(np.reshape(expected, (-1, 2)), abs=within)


@pytest.mark.parametrize("speed", [0.5, 2, 7])
def test_a_plant_is_sprayed_once_with_its_margins_at_any_speed(speed):
    tables = {"speed": {"fixed_m_s": speed}, "valves": {"min_pulse_ms": 1}}
    drive = Drive([WEED], lambda t: 1000 * speed * t, **tables).until(2 / speed)
    wet = drive.wet()
    assert wet[2] == spans(990, 1050)
    assert [len(lane) for lane in wet] == [0, 0, 1, 0]
    assert (drive.sprayer.unseen_mm, drive.sprayer.late_pulses) == (0, 0)


@pytest.mark.parametrize(("opening", "closing"), [(60, 10), (10, 40)])
def test_each_edge_allows_for_its_own_lag(opening, closing):
    drive = Drive([WEED], valves={"open_lag_ms": opening, "close_lag_ms": closing})
    assert drive.until(2).wet()[2] == spans(990, 1050)


def test_staggered_nozzles_each_wait_for_their_ground():
    nozzles = [{"x_mm": 40, "width_mm": 50, "behind_mm": behind} for behind in (300, 900)]
    assert np.vstack(Drive([WEED], nozzles=nozzles).until(2.2).wet()) == spans(*[990, 1050] * 2)


def test_a_plant_longer_than_the_view_and_wider_than_a_lane_is_sprayed_whole():
    wet = Drive([(-20, 20, 500, 4000)]).until(5).wet()
    assert np.vstack(wet[1:3]) == spans(490, 4010, 490, 4010)
    assert len(wet[0]) == len(wet[3]) == 0


def test_the_second_of_two_close_weeds_is_not_lost():
    weeds = [WEED, (20, 60, 1064, 1080), (20, 60, 1140, 1160)]
    assert Drive(weeds).until(2).wet()[2] == spans(990, 1090, 1130, 1170)


def test_the_shortest_pulse_is_centred_on_the_plant():
    assert Drive([WEED], valves={"min_pulse_ms": 200}).until(2).wet()[2] == spans(920, 1120)


def test_specks_are_left_alone():
    drive = Drive([(20, 26, 1000, 1006), (-80, -60, 1000, 1006)], targets={"min_plant_mm": 10})
    assert [len(lane) for lane in drive.until(2).wet()] == [0, 1, 0, 0]


@pytest.mark.parametrize(("speed", "acceleration"), [(500, 1500), (2500, -1000)])
def test_a_late_speed_is_made_up_for_while_the_speed_changes(speed, acceleration):
    drive = Drive(
        [(20, 60, 1600, 1640)], lambda t: speed * t + acceleration * t**2 / 2, speed=RECEIVER
    )
    assert drive.until(1.8).wet()[2] == spans(1590, 1650, within=4)


def test_a_pulse_names_its_frame_and_model():
    drive = Drive([WEED]).until(2, model_hash="ab" * 8, run_id=7)
    (pulse,) = drive.of_kind(Pulse)
    assert (pulse.nozzle, pulse.frame_id, pulse.run_id, pulse.model_hash) == (3, 81, 7, "ab" * 8)
    assert (pulse.opened, pulse.closed) == pytest.approx((1.47, 1.53), abs=0.003)


def test_it_starts_disarmed():
    core = sprayer.Sprayer(config(), 0, print)
    for now in np.arange(0, 1, 0.01).tolist():
        core.see(Sighting(now, Source(0, 0, ""), view=(-200, 200), wanted=((0, -200, 200),)), now)
        assert not any(core.decide(now).open)
    core.armed = True
    assert core.decide(now).open == (True, False, False, False)


@pytest.mark.parametrize(
    ("trouble", "seconds", "alarm"),
    [
        ({"masks": False}, 0.09, sprayer.STALE),
        ({"fault": Fault.BLACK}, 0.01, "the camera cannot see: black"),
        ({"readings": False}, 0.5, sprayer.NO_SPEED),
    ],
)
def test_trouble_closes_the_valves_and_is_logged_and_passes(trouble, seconds, alarm):
    drive = Drive([CARPET], speed=RECEIVER).until(1)
    assert all(drive.decision.open)
    drive.until(1 + seconds, **trouble)
    assert drive.decision[::2] == ((False,) * 4, alarm)
    assert {pulse.cut_short for pulse in drive.of_kind(Pulse)} == {alarm}
    assert all(drive.until(3).decision.open)
    assert alarm in [gap.reason for gap in drive.of_kind(Gap) if gap.ended >= 1]


def test_valves_close_at_the_very_moment_a_mask_goes_stale():
    drive = Drive([CARPET]).until(1).until(2, masks=False)
    assert drive.times[0][-1] == pytest.approx(0.99 + 0.08)


def test_a_lost_output_a_lost_fix_and_disarming_close_at_once():
    for upset in (
        lambda core: setattr(core, "output_trouble", "unplugged"),
        lambda core: setattr(core, "armed", False),
        lambda core: core.hear(None, 1.0),
    ):
        drive = Drive([CARPET], speed=RECEIVER).until(1)
        assert all(drive.decision.open)
        upset(drive.sprayer)
        assert not any(drive.sprayer.decide(1.0).open)


def test_masks_from_the_future_are_not_trusted():
    drive = Drive([CARPET]).until(1)
    drive.see(as_mask(picture([CARPET], 0), time=1.3), 1.0)
    assert not any(drive.decision.open)
    assert "clocks differ" in drive.decision.alarm


def test_what_was_seen_before_the_speed_was_lost_is_not_sprayed_blindly():
    drive = Drive([WEED], speed=RECEIVER).until(1.3)
    drive.sprayer.hear(None, 1.299)
    assert len(drive.until(3).wet()[2]) == 0
    assert drive.sprayer.unseen_mm > 200


def test_spraying_resumes_in_the_right_place_after_a_long_loss_of_speed():
    drive = Drive(
        [(20, 60, 8000, 8040)], lambda t: np.minimum(5000 * t, 4500 + 500 * t), speed=RECEIVER
    )
    assert drive.until(0.9).until(5, readings=False).until(8.5).wet()[2] == spans(7990, 8050)


def test_a_standstill_closes_the_valves():
    drive = Drive([CARPET], lambda t: 1000 * np.minimum(t, 1), speed=RECEIVER)
    assert all(drive.until(1).decision.open)
    assert drive.until(1.4).decision[::2] == ((False,) * 4, sprayer.STANDSTILL)


def test_the_picture_shows_a_standstill_that_a_fixed_speed_hides():
    weeds = [(20, 60, y, y + 40 + y % 7 * 4) for y in range(0, 1500, 71)]
    drive = Drive(weeds, lambda t: 1000 * np.minimum(t, 1)).until(1)
    assert drive.decision.alarm == ""
    drive.until(3)
    assert drive.decision.alarm == sprayer.STILL_PICTURE
    assert 1 < drive.times[2][-1] < 1.25


def test_ground_that_no_frame_showed_is_counted_and_raises_an_alarm():
    drive = Drive([], max_mask_age_ms=5000).until(1).until(1.69, masks=False).until(2.5)
    (gap,) = [gap for gap in drive.of_kind(Gap) if gap.to_mm > gap.from_mm]
    assert (gap.reason, drive.decision.alarm) == (sprayer.UNSEEN, sprayer.UNSEEN)
    assert (gap.from_mm, gap.to_mm) == pytest.approx((1190, 1490), abs=2)
    assert drive.sprayer.unseen_mm == pytest.approx(300, abs=2)
    assert drive.until(5).decision.alarm == ""


@pytest.mark.parametrize(("speed", "is_late"), [(2.5, False), (3.2, True)])
def test_the_stated_top_speed_is_where_pulses_begin_to_be_late(speed, is_late):
    weeds = [(20, 60, y, y + 40) for y in range(1000, 5000, 203)]
    tables = {"speed": {"fixed_m_s": speed}, "valves": {"open_lag_ms": 235, "close_lag_ms": 235}}
    drive = Drive(weeds, lambda t: 1000 * speed * t, **tables).until(2)
    assert drive.sprayer.top_speed_m_s() == pytest.approx(0.69 / 0.25, abs=0.01)
    assert (drive.sprayer.late_pulses > 0) == is_late


def test_a_plant_that_passed_while_the_sprayer_was_held_up_is_logged_and_not_sprayed():
    drive = Drive([WEED], max_mask_age_ms=5000).until(1.4)
    assert not any(drive.sprayer.decide(1.6).open)
    (pulse,) = drive.of_kind(Pulse)
    assert pulse.late
    assert pulse.opened == pulse.closed


stretches = st.lists(st.tuples(st.integers(0, 2000), st.integers(1, 300)), max_size=8)


@settings(max_examples=100)
@given(stretches, stretches, st.sampled_from([0.5, 2, 7]), st.sampled_from([10, 20, 35]))
def test_protected_ground_stays_dry_and_plants_clear_of_it_get_wet(weeds, crop, speed, lag):
    tables = {"speed": {"fixed_m_s": speed}, "valves": {"close_lag_ms": lag}}
    drive = Drive([], lambda t: 1000 * speed * t, max_mask_age_ms=60_000, **tables)
    wanted, protected = (tuple((0, y, y + size) for y, size in each) for each in (weeds, crop))
    drive.sprayer.see(Sighting(0, Source(0, 0, ""), "", (0, 9000), wanted, protected), 0)
    drive.run_until(3.2 / speed)
    wet = drive.wet()[0]
    for _, near, far in protected:
        assert not ((wet[:, 0] < far + 9) & (wet[:, 1] > near - 9)).any()
    room = 11 + speed * 25
    for _, near, far in wanted:
        if all(far + room < start or end + room < near for _, start, end in protected):
            assert ((wet[:, 0] <= near) & (wet[:, 1] >= far)).any()
    assert all(p.closed - p.opened > 0.0098 for p in drive.of_kind(Pulse))


def test_crop_that_shows_up_during_a_pulse_ends_it():
    drive = Drive([CARPET]).until(1)
    drive.sprayer.see(Sighting(1, Source(0, 0, ""), "", (-200, 200), (), ((1, -600, 0),)), 1)
    assert drive.sprayer.decide(1).open == (True, False, True, True)


@given(stretches, st.integers(0, 2400), st.integers(0, 500))
def test_stretches_agree_with_a_set_of_millimetres(pieces, start, length):
    merged = Stretches()
    for y, size in pieces:
        merged.add(y, y + size, None)
    covered = {mm for y, size in pieces for mm in range(y, y + size)}
    holes = [mm for a, b in merged.holes(start, start + length) for mm in range(a, b)]
    assert holes == [mm for mm in range(start, start + length) if mm not in covered]
