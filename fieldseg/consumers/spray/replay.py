"""What the sprayer would have done over recorded ground."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldseg.batch import Problems
from fieldseg.cameras.masking import replay_masks
from fieldseg.cameras.playlist import Playlist
from fieldseg.consumers.spray.bench import Bench
from fieldseg.consumers.spray.coverage import Trial, common_figures, wetted
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.consumers.spray.simulate import Track
from fieldseg.errors import InputError

_LATENCY_S = 0.012
_LONGEST_PAUSE_S = 2.0
_SEAM_MM = 1.0


def replay(
    config: SprayConfig,
    paths: Sequence[Path],
    model: str | None,
    problems: Problems,
    track: Track = lambda frames, _: frames,
) -> Trial:
    """Recordings and videos keep their own times. Pictures, and separate clips, lie end to end."""
    if config.speed.fixed_m_s is None:
        raise InputError("recordings hold no ground speed; give it with --speed")
    speed, playlist = config.speed.fixed_m_s * 1000, Playlist(paths, problems)
    stills = playlist.length is not None
    bench = Bench(config.model_copy(update={"max_mask_age_ms": np.inf}) if stills else config)
    bench.sprayer.armed = False
    weeds: list[np.ndarray] = []
    crop: list[np.ndarray] = []
    time, before, view, start, mapped = 0.0, None, (0.0, 0.0), None, -np.inf
    for shot, frame, mask in track(replay_masks(playlist, model, problems), playlist.length):
        pause = (mask.captured_ns - before) / 1e9 if before is not None else 0
        follows = not shot.still and 0 < pause <= _LONGEST_PAUSE_S
        time += pause if follows else max(view[1] - view[0] - _SEAM_MM, 0) / speed
        before = mask.captured_ns
        # A picture is a run of its own: rows are not tracked into it from the one before.
        run_id = mask.frame_id if shot.still else 0
        mask = replace(mask, captured_ns=round(time * 1e9), run_id=run_id)
        try:
            sighting = bench.see(mask, time + _LATENCY_S)
        except InputError as error:
            raise InputError(f"{frame.source}: {error}") from None
        bench.sprayer.armed = True
        if not sighting.trouble:
            view, origin = sighting.view, time * speed
            start = origin + view[0] if start is None else start
            # Each plant is mapped from one frame: in a clip, the one that has it in the middle.
            reach = view[1] if shot.still else max(sum(view) / 2, view[0] + pause * speed)
            weeds.append(_discs(sighting.weeds, origin, mapped, origin + reach))
            crop.append(_discs(sighting.crop, origin, mapped, origin + reach))
            mapped = max(mapped, origin + reach)
    if start is None:
        cause = f": {bench.decision.alarm}" if before is not None else ""
        raise InputError(f"{paths[0]}: no frame could be used{cause}")
    behind = [nozzle.behind_mm for nozzle in config.nozzles]
    if stills:
        last_seen = view[1] - _SEAM_MM + min(behind)
        bench.run_until(time + last_seen / speed - config.valves.open_lag_ms / 1000)
    bench.finish()
    end = bench.now * speed - max(behind) + config.valves.close_lag_ms / 1000 * speed
    if end <= start:
        raise InputError(f"{paths[0]}: ends before its first ground has reached the nozzles")
    wet = wetted(config, [np.reshape(t, (-1, 2)) for t in bench.times], lambda t: t * speed)
    found = [discs[discs[:, 1] < end] for discs in (np.vstack(weeds), np.vstack(crop))]
    figures = {
        "weeds": len(found[0]),
        "crop_plants": len(found[1]),
        "speed_m_s": [speed / 1000] * 2,
    }
    figures |= common_figures(config, bench, wet, start, end)
    if stills:
        figures["top_speed_m_s"] = None  # pictures have no frame rate
    title = ", ".join(map(str, paths))
    return Trial(title, config, start, end, wet, found[0], found[1], None, bench.events, figures)


def _discs(boxes: np.ndarray, origin: float, start: float, end: float) -> np.ndarray:
    left, right, near, far = boxes.T
    along = origin + (near + far) / 2
    discs = np.column_stack([(left + right) / 2, along, np.maximum(right - left, far - near)])
    return discs[(start <= along) & (along < end)]
