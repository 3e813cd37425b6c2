"""`fieldseg rows`: crop rows from masks."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fieldseg.cli.options import AsJson, ConfigFile, Endpoint, FrameLimit, ModelName
from fieldseg.errors import InputError

_REFRESH_S = 0.2


def rows(
    config: ConfigFile = None,
    endpoint: Endpoint = None,
    publish: Annotated[str | None, Option(metavar="E", help="Also publish rows here.")] = None,
    calibration: Annotated[Path | None, Option(metavar="FILE", help="Measure in mm.")] = None,
    spacing_mm: Annotated[float | None, Option(metavar="MM", help="The row spacing.")] = None,
    replay: Annotated[
        Path | None, Option(metavar="PATH", help="Read pictures, videos or recordings instead.")
    ] = None,
    model: ModelName = None,
    overlays: Annotated[Path | None, Option(metavar="DIR", help="Draw a replay's rows.")] = None,
    frames: FrameLimit = None,
    as_json: AsJson = False,
) -> None:
    """Find the crop rows, and publish where they are."""
    import time
    from contextlib import closing, nullcontext
    from itertools import islice

    from fieldseg.cli.terminal import log, start_logging, status_line, stop_on_signals

    if replay and (endpoint or publish):
        raise InputError("--endpoint and --publish are for live masks; leave them or --replay out")
    if not replay and (model or overlays):
        raise InputError("--model and --overlays are for files; add --replay PATH")
    start_logging()
    stop = None if replay else stop_on_signals()

    from fieldseg.consumers.rows.settings import load_settings

    settings = load_settings(
        config, endpoint=endpoint, publish=publish, calibration=calibration, spacing_mm=spacing_mm
    )
    if replay:
        from fieldseg.consumers.rows.replay import replay_rows

        replayed = replay_rows(replay, model, settings.tracker(), overlays)
        for source, found in islice(replayed, frames):
            print(found.encode(source=source).decode() if as_json else f"{source}: {found}")
        return

    from fieldseg.consumers.rows.service import serve

    assert stop is not None
    log.info("Reading masks from %s", settings.endpoint)
    due = 0.0
    display = nullcontext(print) if as_json else status_line()
    with closing(serve(settings, stop.is_set)) as answers, display as show:
        for found in islice(answers, frames):
            if as_json:
                print(found.encode(source=settings.endpoint).decode(), flush=True)
            elif time.monotonic() >= due:
                due = time.monotonic() + _REFRESH_S
                show(str(found))
