"""The closed loop: rendered pixels, the real model, a late and noisy speed, and valves that lag.

The sprayer gets only what it would get in a field. The truth serves for the score alone.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import cycle
from pathlib import PurePath
from typing import Any

import numpy as np

from fieldseg.batch import Problems
from fieldseg.cameras.masking import Replayed, replay_masks
from fieldseg.cameras.playlist import Shot
from fieldseg.consumers.spray.bench import Bench
from fieldseg.consumers.spray.coverage import Trial, common_figures, sides, wetted
from fieldseg.consumers.spray.scoring import Judge, LaneResult, LaneSprayer
from fieldseg.consumers.spray.settings import SpeedSettings, SprayConfig
from fieldseg.errors import InputError
from fieldseg.frame import Frame
from fieldseg.simulation.field import Field
from fieldseg.simulation.ground import Plant
from fieldseg.simulation.settings import FieldSettings

SMALLEST_WEED_MM = 10
_DISTANCE_MM = 125_000.0
_SPEEDS_M_S = 0.5, 7.0
_PEAK_ACCELERATION_M_S2 = 0.5, 1.5
_CRUISE_S = 0.5, 2.0
_FPS = 60
_DROPPED = 0.05
_MASK_LATENCY_S = 0.008, 0.016
_COMMAND_DELAY_S = 0.0, 0.002
_RECEIVER_HZ = 10
_RECEIVER_LATENCY_S = 0.09, 0.11
_RECEIVER_NOISE_M_S = 0.02
_RUN_IN_MM = 500.0
_STEP_S = 0.001

Track = Callable[[Iterable[Replayed], int | None], Iterable[Replayed]]


class Drive:
    """From the slowest speed to the fastest and back, by way of a random one, until `length`."""

    def __init__(self, rng: np.random.Generator, length_mm: float) -> None:
        slowest, fastest = _SPEEDS_M_S
        legs: list[np.ndarray] = []
        speed, goals = slowest, cycle([None, fastest, None, slowest])
        while sum(map(np.sum, legs)) * _STEP_S * 1000 <= length_mm:
            legs.append(np.full(int(rng.uniform(*_CRUISE_S) / _STEP_S), speed))
            goal = next(goals) or rng.uniform(slowest, fastest)
            seconds = math.pi / 2 * abs(goal - speed) / rng.uniform(*_PEAK_ACCELERATION_M_S2)
            ease = (1 - np.cos(np.linspace(0, math.pi, int(seconds / _STEP_S)))) / 2
            legs.append(speed + (goal - speed) * ease)
            speed = goal
        positions = np.cumsum(speeds := np.concatenate(legs)) * _STEP_S * 1000
        steps = np.searchsorted(positions, length_mm) + 1
        self.speeds, self._positions = speeds[:steps], positions[:steps]
        self._times = np.arange(steps) * _STEP_S
        self.seconds = float(self._times[-1])

    def position(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self._times, self._positions)

    def readings(self, rng: np.random.Generator) -> list[tuple[float, float]]:
        """A satellite receiver's speeds, each with the time at which it arrives."""
        times = np.arange(0, self.seconds, 1 / _RECEIVER_HZ)
        speeds = rng.normal(np.interp(times, self._times, self.speeds), _RECEIVER_NOISE_M_S)
        arrivals = times + rng.uniform(*_RECEIVER_LATENCY_S, len(times))
        return list(zip(speeds.tolist(), arrivals.tolist(), strict=True))


def simulate(
    config: SprayConfig,
    seed: int,
    model: str | None = None,
    distance_mm: float = _DISTANCE_MM,
    track: Track = lambda frames, _: frames,
) -> Trial:
    """The config gives the mode, nozzles, valves and margins; camera and receiver are simulated."""
    field = Field(_field_settings(config, seed))
    view_mm = field.settings.width * field.settings.mm_per_pixel
    receiver = SpeedSettings(port="simulated")
    changes = {"calibration": None, "view_width_mm": view_mm, "speed": receiver}
    config, rng = config.model_copy(update=changes), np.random.default_rng([seed, 6])
    start, end = _RUN_IN_MM, _RUN_IN_MM + distance_mm
    drive = Drive(rng, end + _RUN_IN_MM + max(0, *(n.behind_mm for n in config.nozzles)))
    bench, triggers = _closed_loop(config, field, drive, model, rng, track)

    def real(times: Iterable[float]) -> np.ndarray:
        told = np.array(times, float)
        return np.sort(told + rng.uniform(*_COMMAND_DELAY_S, len(told)))

    wet = wetted(config, [real(times).reshape(-1, 2) for times in bench.times], drive.position)
    edges = np.array([sides(nozzle) for nozzle in config.nozzles])
    plants = [p for p in field.ground.plants(start, end) if edges.min() <= p.x_mm <= edges.max()]
    weeds = [p for p in plants if not p.is_crop and p.diameter_mm >= SMALLEST_WEED_MM]
    crop = [p for p in plants if p.is_crop]
    if not weeds:
        raise InputError("no weed passed under these nozzles")
    judge = Judge(field.ground, weeds, config.nozzles)
    hit = judge.soaked(wet)
    lanes = LaneSprayer(config, triggers, drive.position, judge, (start, end))
    figures: dict[str, Any] = {
        "seed": seed,
        "hit_rate": float(hit.mean()),
        "weeds": len(weeds),
        "crop_plants": len(crop),
        "crop_wetted": int(Judge(field.ground, crop, config.nozzles).touched(wet).sum()),
        "speed_m_s": [round(float(drive.speeds.min()), 2), round(float(drive.speeds.max()), 2)],
        **common_figures(config, bench, wet, start, end),
        "lane_sprayer": _rounded(lanes.tuned()),
        "lane_sprayer_matched": _rounded(lanes.tuned(goal=float(hit.mean()))),
    }
    title = f"Simulated field, seed {seed}"
    return Trial(
        title, config, start, end, wet, _discs(weeds), _discs(crop), hit, bench.events, figures
    )


def _field_settings(config: SprayConfig, seed: int) -> FieldSettings:
    if config.mode == "between-rows" and config.rows:
        return FieldSettings(seed=seed, row_spacing_mm=config.rows.spacing_mm)
    return FieldSettings(seed=seed, emergence=0)


def _closed_loop(
    config: SprayConfig,
    field: Field,
    drive: Drive,
    model: str | None,
    rng: np.random.Generator,
    track: Track,
) -> tuple[Bench, list[list[float]]]:
    """Also returns, for each nozzle, when masks arrived with a plant in its lane."""
    bench, readings = Bench(config), drive.readings(rng)[::-1]
    bench.sprayer.armed = False
    triggers: list[list[float]] = [[] for _ in config.nozzles]
    frame_ids = np.flatnonzero(rng.random(int(drive.seconds * _FPS)) >= _DROPPED).tolist()
    masks = replay_masks(_shots(field, drive, frame_ids), model, Problems())
    for _, _, mask in track(masks, len(frame_ids)):
        arrival = mask.captured_ns / 1e9 + rng.uniform(*_MASK_LATENCY_S)
        while readings and readings[-1][1] <= arrival:
            bench.hear(*readings.pop())
        bench.sprayer.armed = bool(drive.position(np.array(arrival)) >= _RUN_IN_MM / 2)
        for nozzle in {nozzle for nozzle, _, _ in bench.see(mask, arrival).wanted}:
            triggers[nozzle].append(arrival)
    bench.finish()
    return bench, triggers


def _shots(field: Field, drive: Drive, frame_ids: list[int]) -> Iterator[Shot]:
    for frame_id in frame_ids:
        time = frame_id / _FPS
        pixels = field.pixels(float(drive.position(np.array(time))), "BayerRG8", frame_id)
        frame = partial(Frame, pixels, "BayerRG8", frame_id, round(time * 1e9), 0, simulated=True)
        yield Shot(PurePath(), frame)


def _discs(plants: list[Plant]) -> np.ndarray:
    return np.array([plant[:3] for plant in plants]).reshape(-1, 3)


def _rounded(result: LaneResult) -> dict[str, float]:
    return result._replace(sprayed_m2=round(result.sprayed_m2, 3))._asdict()
