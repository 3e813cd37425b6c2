"""Checks of the camera: its driver, its settings and its picture."""

from collections.abc import Generator, Iterator
from importlib import import_module
from typing import NamedTuple

from fieldseg.cameras.factory import make_camera
from fieldseg.cameras.health import examine
from fieldseg.cameras.protocol import CameraError
from fieldseg.cameras.sample import sample
from fieldseg.config import Config
from fieldseg.daemon.doctor.finding import Finding
from fieldseg.errors import FieldsegError
from fieldseg.frame import NEUTRAL, Frame
from fieldseg.wire import Fault

MUCH_CLIPPED = 0.05

_BLIND_ADVICE = {
    Fault.BLACK: "Take off the lens cap, or raise camera.exposure_us.",
    Fault.BLOWN_OUT: "Lower camera.exposure_us or camera.gain_db.",
    Fault.FROZEN: "Switch off the camera's test pattern, or replug it.",
}
_ABSENT_ADVICE = (
    "Check power, cable and camera.serial. A camera serves one program at a time: "
    "stop the service, and the maker's viewer."
)


class Seen(NamedTuple):
    frame: Frame | None = None
    fps: float | None = None


def check_camera(config: Config) -> Generator[Finding, None, Seen]:
    settings = config.camera
    if settings.kind == "simulated":
        advice = "For a real one, set camera.kind to genicam or ximea."
        yield Finding("warning", "driver", "the camera is simulated", advice)
    else:
        try:
            found = import_module(f"fieldseg.cameras.{settings.kind}").list_cameras(settings)
        except FieldsegError as error:
            yield Finding("problem", "driver", str(error), "docs/cameras.md has the steps.")
            return Seen()
        names = ", ".join(map(str, found)) or "no camera"
        yield Finding("ok", "driver", f"{settings.kind} loads, and sees {names}")
        if len(found) > 1 and settings.serial is None:
            advice = "Set camera.serial, or a restart with one unplugged would use another."
            yield Finding("problem", "camera", "several cameras, and none is chosen", advice)
    try:
        report, frames = sample(make_camera(settings, config.simulation), 2)
    except FieldsegError as error:
        absent = isinstance(error, CameraError)
        advice = _ABSENT_ADVICE if absent else "Change that under [camera] in the config."
        yield Finding("problem", "camera", str(error), advice)
        return Seen()
    plain = (f"{name} {value}" for name, value in report.items() if not isinstance(value, dict))
    yield Finding("ok", "camera", ", ".join(plain))
    if report.get("white_balance") == "auto":
        text = "automatic white balance turns a field of green towards grey"
        advice = "Set camera.white_balance to [1, 1, 1], then run: fieldseg balance"
        yield Finding("warning", "balance", text, advice)
    yield from _check_picture(frames, config)
    fps = report.get("fps")
    return Seen(frames[-1] if frames else None, fps if isinstance(fps, int | float) else None)


def _check_picture(frames: list[Frame], config: Config) -> Iterator[Finding]:
    if not frames:
        advice = "Fire the trigger while this runs, to have the picture checked."
        yield Finding("warning", "picture", "the camera waits for its trigger", advice)
        return
    frame = frames[-1]
    fault, clipped = examine(frame, frames[0] if len(frames) > 1 else None, config.checks)
    height, width = frame.pixels.shape[:2]
    text = f"{width}×{height}, {clipped:.1%} clipped"
    if fault:
        yield Finding("problem", "picture", f"frames are {fault}", _BLIND_ADVICE[fault])
    elif clipped > MUCH_CLIPPED:
        yield Finding("warning", "picture", text, _BLIND_ADVICE[Fault.BLOWN_OUT])
    else:
        yield Finding("ok", "picture", text)
    raw = str(frame.pixel_format).startswith("Bayer") and not frame.simulated
    if raw and frame.gains == NEUTRAL and config.camera.white_balance is None:
        text = "raw frames have no white balance, so soil may pass for green"
        advice = "Show the camera a grey card and run: fieldseg balance --config FILE --save"
        yield Finding("warning", "balance", text, advice)
