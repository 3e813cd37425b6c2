"""A few frames from a camera, for commands that look and then let go."""

import time
from contextlib import closing

from pydantic import JsonValue

from fieldseg.cameras.protocol import Camera, CameraError, IncompleteFrameError
from fieldseg.frame import Frame

PATIENCE_S = 3.0


def sample(camera: Camera, count: int) -> tuple[dict[str, JsonValue], list[Frame]]:
    """The camera's settings and up to `count` frames: none only if it waits for a trigger."""
    with closing(camera):
        report = camera.open()
        frames: list[Frame] = []
        trouble = CameraError(f"the camera sent no frame in {PATIENCE_S:g} s")
        deadline = time.monotonic() + PATIENCE_S
        while len(frames) < count and time.monotonic() < deadline:
            try:
                frames += filter(None, [camera.grab(0.1)])
            except IncompleteFrameError as error:
                trouble = error
    if not frames and report.get("trigger", "off") == "off":
        raise trouble
    return report, frames
