"""`fieldseg export`: frames as pictures, for labelling."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fieldseg.cli.replay import Inputs


def export(
    paths: Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the pictures.")],
    every: Annotated[int, Option(metavar="N", min=1, help="Take every Nth frame.")] = 1,
) -> None:
    """Save frames as PNG, exactly as a model sees them."""
    from itertools import islice

    from fieldseg.batch import Problems, each
    from fieldseg.cameras.playlist import Playlist, export_shot
    from fieldseg.cli.terminal import progress, start_logging

    start_logging()
    problems = Problems()
    playlist = Playlist(paths, problems, skip=[out])
    playlist.check_output(out)
    written = each(islice(playlist, 0, None, every), lambda shot: export_shot(shot, out), problems)
    print(f"Exported {sum(1 for _ in progress(written, 'Exporting'))} frames to {out}")
    problems.raise_if_any()
