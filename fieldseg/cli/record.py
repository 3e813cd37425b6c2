"""`fieldseg record`: raw frames to disk."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fieldseg.cli.options import CameraKind, ConfigFile, FrameLimit, FrameRate, ModelName, Serial
from fieldseg.errors import FieldsegError


def record(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the recording.")],
    config: ConfigFile = None,
    camera: CameraKind = None,
    serial: Serial = None,
    model: ModelName = None,
    endpoint: Annotated[str | None, Option(metavar="E", help="Also publish the masks.")] = None,
    fps: FrameRate = None,
    frames: FrameLimit = None,
    every: Annotated[int | None, Option(metavar="N", help="Record every Nth frame.")] = None,
) -> None:
    """Record a camera's raw frames, without loss."""
    from fieldseg.cli.terminal import start_logging, status_line, stop_on_signals

    stop = stop_on_signals()
    start_logging()

    from functools import partial

    from fieldseg.config import load_config
    from fieldseg.daemon.service import Daemon

    configure = partial(
        load_config,
        config,
        model=model,
        endpoint=endpoint,
        camera={"kind": camera, "serial": serial, "fps": fps},
        recording={"folder": out, "every": every, "frames": frames},
    )
    with Daemon(configure, publish=endpoint is not None) as daemon, status_line() as show:
        recorder = daemon.pipeline.recorder
        assert recorder is not None
        daemon.run(lambda: stop.is_set() or recorder.finished, show)
    print(f"Recorded {recorder.recorded} frames in {out}")
    if recorder.missed:
        raise FieldsegError(
            f"{out}: the disk was too slow or too full for {recorder.missed} more frames; "
            "lower --fps or raise --every"
        )
