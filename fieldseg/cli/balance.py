"""`fieldseg balance`: white balance from a grey card."""

from typing import Annotated

from typer import Option

from fieldseg.cli.options import CameraKind, ConfigFile, Serial
from fieldseg.errors import InputError

FRAMES = 8


def balance(
    config: ConfigFile = None,
    camera: CameraKind = None,
    serial: Serial = None,
    save: Annotated[bool, Option("--save", help="Write the gains into the config.")] = False,
) -> None:
    """Measure white balance from a grey card.

    The card must fill the middle third of the picture.
    """
    from fieldseg.cameras.factory import make_camera
    from fieldseg.cameras.grey_card import gains_line, measure_gains, save_gains
    from fieldseg.cameras.sample import sample
    from fieldseg.cli.terminal import log, start_logging
    from fieldseg.config import load_config

    if save and config is None:
        raise InputError("--save needs --config FILE")
    start_logging()
    settings = load_config(config, camera={"kind": camera, "serial": serial})
    report, frames = sample(make_camera(settings.camera, settings.simulation), FRAMES)
    if not frames:
        raise InputError("the camera waits for its trigger; fire it while the card is in view")
    if report.get("white_balance") == "auto":
        raise InputError(
            "the camera's automatic white balance would undo the gains; "
            "set white_balance = [1, 1, 1] under [camera]"
        )
    gains = measure_gains(frames)
    print(gains_line(gains))
    if save and config:
        save_gains(config, gains)
        log.info("Saved in %s. The daemon uses them from its next start.", config)
    else:
        log.info("Put that under [camera] in the config, or run again with --config FILE --save.")
