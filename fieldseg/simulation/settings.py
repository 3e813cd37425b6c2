"""The `[simulation]` table of the config."""

from typing import Literal

import pydantic

from fieldseg.files import Document

FaultKind = Literal["unplug", "silence", "incomplete", "hang", "black", "white", "frozen"]


class Fault(Document):
    """Something that goes wrong with the simulated camera, counted from when it first opens."""

    kind: FaultKind
    after_s: float = pydantic.Field(ge=0)
    for_s: float = pydantic.Field(gt=0)


class FieldSettings(Document):
    seed: int = pydantic.Field(0, ge=0)
    width: int = pydantic.Field(1936, ge=1, le=8192)
    height: int = pydantic.Field(1216, ge=1, le=8192)
    mm_per_pixel: float = pydantic.Field(0.4, ge=0.05, le=5)
    row_spacing_mm: float = pydantic.Field(375, ge=50)
    row_sway_mm: float = pydantic.Field(40, ge=0, le=1000)
    """How far the rows wander to either side."""
    crop_spacing_mm: float = pydantic.Field(125, ge=10)
    crop_size_mm: float = pydantic.Field(90, gt=0, le=250)
    emergence: float = pydantic.Field(0.9, ge=0, le=1)
    """The share of crop plants that came up; 0 is fallow."""
    weeds_per_m2: float = pydantic.Field(15, ge=0, le=5000)
    moss_per_m2: float = pydantic.Field(0, ge=0, le=1000)
    """Patches of moss and algae, which look like plants and are not."""
    shadows_per_m2: float = pydantic.Field(2, ge=0, le=100)
    noise: float = pydantic.Field(2, ge=0, le=20)
    """The sensor's standard deviation, in 8-bit levels."""
    bands: tuple[str, ...] = ()
    """For a multiband camera, any of red, green, blue, nir and fluorescence."""
    speed_m_s: float = pydantic.Field(1, ge=0, le=20)
    faults: tuple[Fault, ...] = ()
