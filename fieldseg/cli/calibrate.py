"""`fieldseg calibrate`: from pixels to millimetres."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fieldseg.errors import InputError

_USAGE = (
    "give --out and --height-mm, with either --photo or --lens-mm and --pixel-um; "
    "--print-target FILE makes the sheet for the photo"
)


def _length(text: str, least: float, most: float) -> Any:
    return Option(metavar="N", min=least, max=most, help=text)


def calibrate(
    out: Annotated[Path | None, Option(metavar="FILE", help="The calibration to write.")] = None,
    height_mm: Annotated[float | None, _length("From the ground to the lens.", 50, 50_000)] = None,
    photo: Annotated[
        Path | None, Option(metavar="FILE", help="The camera's picture of the target.")
    ] = None,
    square_mm: Annotated[float | None, _length("A printed square, if not 25 mm.", 2, 1000)] = None,
    lens_mm: Annotated[float | None, _length("With no photo: the focal length.", 0.5, 500)] = None,
    pixel_um: Annotated[float | None, _length("With no photo: a pixel's size.", 0.3, 100)] = None,
    tilt_deg: Annotated[
        float | None, _length("With no photo: forward from straight down.", -45, 85)
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="With no photo: pixels [default: 1936x1216].")
    ] = None,
    print_target: Annotated[
        Path | None, Option(metavar="FILE", help="Only write the target, as an A4 PDF.")
    ] = None,
) -> None:
    """Map pixels to millimetres on the ground."""
    from fieldseg.consumers.calibration import target
    from fieldseg.consumers.calibration.geometry import from_mounting
    from fieldseg.files import write_atomically
    from fieldseg.images.read import read_rgb

    if any(math.isnan(n or 0) for n in (height_mm, square_mm, lens_mm, pixel_um, tilt_deg)):
        raise InputError("nan is not a measurement")
    if print_target and not (out or photo):
        if print_target.suffix.lower() != ".pdf":
            raise InputError(f"{print_target}: the target is a PDF; end its name in .pdf")
        write_atomically(print_target, target.sheet_pdf())
        print(f"Wrote {print_target}. Print it at 100 %, not fitted to the page.")
        return
    if print_target or not (out and height_mm):
        raise InputError(_USAGE)
    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: a calibration is JSON; end its name in .json")
    if photo and not (lens_mm or pixel_um or size or tilt_deg is not None):
        rgb = read_rgb(photo)
        try:
            calibration = target.from_target(rgb, height_mm, square_mm or target.SQUARE_MM)
        except InputError as error:
            raise InputError(f"{photo}: {error}") from None
    elif lens_mm and pixel_um and not (photo or square_mm):
        if not (sides := re.fullmatch(r"(\d{1,5}) *[xX×] *(\d{1,5})", size or "1936x1216")):
            raise InputError(f"--size {size}: should look like 1936x1216")
        width, height = map(int, sides.groups())
        focal_px = lens_mm * 1000 / pixel_um
        calibration = from_mounting(width, height, height_mm, focal_px, tilt_deg or 0)
    else:
        raise InputError(_USAGE)
    calibration.save(out)
    print(f"{calibration}\nWrote {out}")
