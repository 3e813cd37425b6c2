"""`fieldseg teach`: a model from brush strokes, in a browser."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldseg.cli.view import Host, Port

_PATH = "A folder of pictures or recordings, or one picture, video or recording."
_OUT = "Where to save the model [default: taught.json, with the pictures]."
_MEDIAN = "The median's size [default: the widest that spares the leaves]."


def teach(
    path: Annotated[Path, Argument(metavar="PATH", help=_PATH)],
    out: Annotated[Path | None, Option(metavar="MODEL", help=_OUT)] = None,
    median: Annotated[int | None, Option(metavar="N", help=_MEDIAN)] = None,
    host: Host = "127.0.0.1",
    port: Port = 8081,
) -> None:
    """Make a model by brushing pictures in a browser."""
    import os

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the fits are too small to share out

    from fieldseg.cli.terminal import log, progress, start_logging
    from fieldseg.training.datasets.strokes import FOLDER
    from fieldseg.training.teach.album import find_pictures, teaching_folder
    from fieldseg.training.teach.app import teach_app
    from fieldseg.training.teach.lesson import Lesson, check_replaceable
    from fieldseg.web.server import serve

    start_logging()
    folder = teaching_folder(path)
    out = out or folder / "taught.json"
    check_replaceable(out)
    lesson = Lesson(find_pictures(path, lambda frames: progress(frames, "Choosing frames")), median)
    log.info("Strokes are saved in %s, and the model as %s", folder / FOLDER, out)
    serve(teach_app(lesson, out), host, port)
