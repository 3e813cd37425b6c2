"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

MODEL_HELP = "A model file, or a built-in: default, exg, context."

ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="TOML settings.")]
ModelName = Annotated[str | None, Option("--model", metavar="M", help=MODEL_HELP)]
Endpoint = Annotated[
    str | None,
    Option("--endpoint", metavar="E", help="The mask stream [default: tcp://127.0.0.1:5555]."),
]
CameraKind = Annotated[
    str | None, Option("--camera", metavar="KIND", help="simulated, genicam or ximea.")
]
Serial = Annotated[str | None, Option("--serial", metavar="S", help="The camera's serial number.")]
FrameRate = Annotated[float | None, Option("--fps", metavar="N", help="Frames per second.")]
FrameLimit = Annotated[
    int | None, Option("--frames", metavar="N", min=1, help="Stop after this many frames.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
