"""From a comb to pixels and millimetres, and back."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fieldseg.consumers.calibration import Calibration
from fieldseg.consumers.rows.comb import FINEST_SPACING, PIVOT, TAPERS, Comb, Known
from fieldseg.consumers.rows.evidence import Lines
from fieldseg.consumers.rows.message import Polyline, Rows
from fieldseg.errors import InputError

_ALONG = np.linspace(1, 0, 13)
_SPACINGS = (2 * FINEST_SPACING, 3.0)


@dataclass(frozen=True)
class View:
    width: int
    height: int
    calibration: Calibration | None

    def known(self, spacing_mm: float | None) -> Known:
        """The taper that the camera's tilt gives, and the spacing as a share of the picture."""
        t = np.array([0, -PIVOT])
        left, right = (self._ground(self._pixels(np.full(2, x), t)) for x in (-0.5, 0.5))
        across, across_bottom = np.hypot(*(right - left).T).tolist()
        taper = (across / across_bottom - 1) / PIVOT
        if not TAPERS[0] < taper < TAPERS[1]:
            raise InputError("the calibrated camera looks too near the horizon; tilt it down")
        low, high = (share * across for share in _SPACINGS)
        if spacing_mm is not None and not low <= spacing_mm <= high:
            raise InputError(
                f"this camera can follow rows {low:.0f} to {high:.0f} mm apart, not {spacing_mm:g}"
            )
        return Known(taper, spacing_mm and spacing_mm / across)

    def describe(self, found: Rows, comb: Comb, lines: Lines, spaced: bool) -> Rows:
        """`spaced` says that the comb's spacing is more than a guess."""
        t = self._measuring_t + np.array([0, 0.01, -0.01])
        teeth, polylines = self._polylines(comb, lines)
        # Without a spacing, a tooth that is out of sight stands for nothing.
        teeth = np.array([teeth[0] - 1, *teeth, teeth[-1] + 1]) if spaced else teeth
        places = self._ground(self._pixels(comb.x(teeth[:, None], t), t))
        nearest = int(np.abs(places[:, 0, 0]).argmin())
        here, ahead, behind = places[nearest]
        heading = math.atan2(*(ahead - behind))
        step = self._ground(self._pixels(comb.x(teeth[nearest] + 1, t), t))[0] - here
        spacing = step[0] * math.cos(heading) - step[1] * math.sin(heading)
        return replace(
            found,
            unit="mm" if self.calibration else "px",
            offset=round(float(here[0]), 1),
            heading=round(math.degrees(heading), 2),
            spacing=round(float(spacing), 1) if spaced else None,
            ahead=round(float(here[1]), 1),
            rows=polylines,
        )

    def _polylines(self, comb: Comb, lines: Lines) -> tuple[np.ndarray, list[Polyline]]:
        """Each row that comes near enough for its plants to show, up to where rows merge."""
        top = 1 - PIVOT
        if comb.taper > 0:
            top = min(top, max((1 - FINEST_SPACING / comb.spacing) / comb.taper, 0))
        t = _ALONG * (top + PIVOT) - PIVOT
        edges = np.array([[-0.5], [0.5]]) - comb.x(0, t)
        edges /= comb.spacing * comb.scale(t)
        reach = comb.reach / comb.spacing
        first, last = math.ceil(edges.min() - reach), math.floor(edges.max() + reach)
        regular = [lines.planted.get(tooth, tooth) for tooth in range(first, last + 1)]
        teeth = np.array(sorted(regular + lines.strays) or [0])
        return teeth, self._pixels(comb.x(teeth[:, None], t), t).round(1).tolist()

    @cached_property
    def _measuring_t(self) -> float:
        """Beside the camera, or as near as it sees. Without a calibration, mid-picture."""
        if not self.calibration:
            return 0.5 - PIVOT
        line = self.calibration.to_pixels([0, 0])[1]
        return (
            -PIVOT if math.isnan(line) else min(max(1 - (line + 0.5) / self.height, 0), 1) - PIVOT
        )

    def _pixels(self, x: np.ndarray, t: np.ndarray) -> np.ndarray:
        pixels = np.empty((*x.shape, 2))
        pixels[..., 0], pixels[..., 1] = (x + 0.5) * self.width, (1 - PIVOT - t) * self.height
        return pixels - 0.5

    def _ground(self, pixels: np.ndarray) -> np.ndarray:
        """Without a calibration the picture itself stands in for the ground."""
        if self.calibration:
            return self.calibration.to_ground(pixels)
        return (pixels - [(self.width - 1) / 2, (self.height - 1) / 2]) * [1, -1]
