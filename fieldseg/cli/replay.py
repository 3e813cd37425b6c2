"""`fieldseg replay`: files through the pipeline."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldseg.cli.options import MODEL_HELP
from fieldseg.errors import InputError

Inputs = Annotated[
    list[Path], Argument(metavar="PATH...", help="Pictures, videos, recordings or their folders.")
]


def replay(
    paths: Inputs,
    model: Annotated[
        str | None, Option(metavar="M", help=f"{MODEL_HELP} A recording brings its own.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write masks as PNG.")] = None,
    overlays: Annotated[Path | None, Option(metavar="DIR", help="Write tinted pictures.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write plant cover.")] = None,
    pots: Annotated[str | None, Option(metavar="RxC", help="Give the CSV a row per pot.")] = None,
    mm_per_pixel: Annotated[
        float | None, Option(metavar="MM", min=1e-6, max=1e6, help="Give the CSV areas in mm².")
    ] = None,
    endpoint: Annotated[
        str | None, Option(metavar="E", help="Publish the masks, at the pace they were taken.")
    ] = None,
    fps: Annotated[float | None, Option(metavar="N", min=0.01, help="Set the pace.")] = None,
    lossless: Annotated[
        bool, Option("--lossless", help="Wait for a subscriber, and publish at its pace.")
    ] = False,
) -> None:
    """Segment pictures, videos and recordings."""
    from fieldseg.batch import Problems
    from fieldseg.cli.terminal import progress, start_logging
    from fieldseg.daemon import replay as replaying
    from fieldseg.daemon.cover import CoverTable, parse_grid
    from fieldseg.wire import DEFAULT_ENDPOINT

    if (pots or mm_per_pixel) and not csv:
        raise InputError("--pots and --mm-per-pixel shape the CSV; add --csv FILE")
    start_logging()
    table = CoverTable(parse_grid(pots) if pots else None, mm_per_pixel)
    endpoint = endpoint or (DEFAULT_ENDPOINT if lossless else None)
    outputs = replaying.Outputs(out, overlays, csv, table, endpoint, fps, lossless)
    problems = Problems()
    print(
        replaying.replay(
            paths, model, outputs, problems, lambda frames, n: progress(frames, "Replaying", n)
        )
    )
    problems.raise_if_any()
