"""All the checks, in the order in which the daemon needs things."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fieldseg.cameras.sample import sample
from fieldseg.cameras.settings import CameraSettings
from fieldseg.cameras.simulated import SimulatedCamera
from fieldseg.config import Config, load_config
from fieldseg.daemon.doctor.camera import check_camera
from fieldseg.daemon.doctor.finding import Finding
from fieldseg.daemon.doctor.host import SERVICE_CONFIGS, check_disk, check_sandbox, check_usb
from fieldseg.errors import FieldsegError
from fieldseg.frame import Frame
from fieldseg.segment.segmenter import Segmenter

MEASURE_S = 1.0
HEADROOM = 1.5  # for the driver, the recorder and the subscribers


def examine(path: Path | None, **options: Any) -> Iterator[Finding]:
    """Takes what `load_config` takes."""
    try:
        config = load_config(path, **options)
    except FieldsegError as error:
        yield Finding("problem", "config", str(error), "docs/config.md lists every key.")
        return
    yield Finding("ok", "config", f"valid; masks go to {config.endpoint}")
    if path and path.absolute().parent == SERVICE_CONFIGS:
        yield from check_sandbox(config)
    segmenter = None
    try:
        segmenter = Segmenter(config.model, config.threads)
        yield Finding("ok", "model", f"{config.model} ({segmenter.model.hash}) compiles")
    except FieldsegError as error:
        advice = 'Correct its path, copy it again, or set model = "default".'
        yield Finding("problem", "model", str(error), advice)
    if config.camera.kind != "simulated":
        yield from check_usb()
    frame, fps = yield from check_camera(config)
    fps = fps or config.camera.fps
    yield check_disk(config.recording, frame.pixels.nbytes * fps if frame and fps else 0)
    if segmenter:
        try:
            frame = frame or _stand_in(config)
            yield judge_speed(_sustained_fps(segmenter, frame), fps, frame)
        except FieldsegError as error:
            yield Finding("problem", "speed", str(error), "Use a model that suits this camera.")


def _stand_in(config: Config) -> Frame:
    camera = SimulatedCamera(CameraSettings(region=config.camera.region), config.simulation)
    return sample(camera, 1)[1][0]


def _sustained_fps(segmenter: Segmenter, frame: Frame) -> float:
    segmenter.packed(frame)  # the first frame of a format may compile
    frames, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < MEASURE_S:
        segmenter.packed(frame)
        frames += 1
    return frames / elapsed


def judge_speed(sustained: float, wanted: float | None, frame: Frame) -> Finding:
    height, width = frame.pixels.shape[:2]
    text = f"this PC segments {sustained:,.0f} fps at {width}×{height}"
    if wanted is None:
        return Finding("ok", "speed", text)
    text += f", and the camera sends {wanted:.4g}"
    if sustained >= wanted * HEADROOM:
        return Finding("ok", "speed", text)
    advice = (
        f"Frames may be dropped. Set camera.fps to {sustained / HEADROOM:.3g} or less, "
        "raise threads, or use a smaller region or a lighter model."
    )
    return Finding("warning", "speed", text, advice)
