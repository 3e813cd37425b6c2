"""What a mask says about the ground: what to spray, what to spare, and how much of it was seen."""

from typing import NamedTuple

import numpy as np

from fieldseg.consumers.calibration import Calibration, load_calibration
from fieldseg.consumers.rows.message import Polyline
from fieldseg.consumers.rows.tracker import RowTracker
from fieldseg.consumers.spray.plants import PlantFinder, nozzle_spans
from fieldseg.consumers.spray.settings import RowSettings, SprayConfig
from fieldseg.errors import InputError
from fieldseg.wire import Mask

_DEEPEST_VIEW_MM = 1000  # a tilted camera sees further, but too coarsely to aim by
_SEARCHED_MM = np.arange(-5000.0, 10_000.0)
_ROW_PIECES = 6
_ROW_OVERHANG_MM = 100
_STILL_INTERVAL_S = 0.1
_STILL_MM = 3.0
_STILL_PLANTS = 32
_NO_BOXES = np.empty((0, 4))

Span = tuple[int, float, float]
"""A nozzle's index, and from where to where ahead of the camera, in mm."""


class Source(NamedTuple):
    frame_id: int
    run_id: int
    model_hash: str


class Sighting(NamedTuple):
    """Positions are those at the moment of exposure."""

    captured: float
    source: Source
    trouble: str = ""
    """Why nothing may be sprayed. If there is any, the rest is empty."""
    view: tuple[float, float] = (0, 0)
    """The nearest and furthest ground that the camera sees in front of every nozzle."""
    wanted: tuple[Span, ...] = ()
    protected: tuple[Span, ...] = ()
    weeds: np.ndarray = _NO_BOXES
    crop: np.ndarray = _NO_BOXES
    still: bool = False
    """The plants have stopped moving through the picture."""

    @classmethod
    def blind(cls, mask: Mask, trouble: str = "") -> "Sighting":
        source = Source(mask.frame_id, mask.run_id, mask.model_hash)
        return cls(mask.captured_ns / 1e9, source, trouble)


class Lookout:
    """Reads masks in order. It knows neither the time nor the speed."""

    def __init__(self, config: SprayConfig) -> None:
        self._config = config
        self._given = load_calibration(config.calibration) if config.calibration else None
        self._rows = config.rows if config.mode == "between-rows" else None
        middles, widths = np.array([(n.x_mm, n.width_mm) for n in config.nozzles]).T
        reach = widths / 2 + config.targets.side_margin_mm
        self._reaches = np.column_stack([middles - reach, middles + reach])
        self._size = (0, 0)
        self._earlier, self._earlier_at, self._still = _NO_BOXES, 0.0, False
        if self._given:
            self._aim(self._given)
        # Compile now, and not on the first mask.
        PlantFinder(Calibration.top_down(2, 2, 1))
        self._spans(np.zeros((1, 4)))
        if self._rows:
            RowTracker()

    def examine(self, mask: Mask) -> Sighting:
        """Raises `InputError` for a mask that does not fit the calibration or the nozzles."""
        if not mask.valid:
            return Sighting.blind(mask, f"the camera cannot see: {mask.fault}")
        size = mask.width, mask.height
        if self._given:
            self._given.check_size(*size)
        elif size != self._size:
            self._aim(Calibration.top_down(*size, self._config.view_width_mm / mask.width))
        plants = self._finder.boxes(mask.bits)
        plants = plants[plants[:, 2] < self._view[1]]
        sizes = np.maximum(plants[:, 1] - plants[:, 0], plants[:, 3] - plants[:, 2])
        weeds = plants[sizes >= self._config.targets.min_plant_mm]
        crop = bands = _NO_BOXES
        weeds[:, 3] = np.minimum(weeds[:, 3], self._view[1])
        sighting = Sighting.blind(mask)
        still = self._stands_still(weeds, sighting.captured)
        if self._rows:
            rows = self._tracker.update(mask)
            bands = _NO_BOXES if rows.lost else self._bands(rows.rows, self._rows)
            if not len(bands):
                return Sighting.blind(mask, "the crop rows are lost")
            in_row = _touching(weeds, bands)
            weeds, crop = weeds[~in_row], weeds[in_row]
        return sighting._replace(
            view=self._view,
            wanted=self._spans(weeds),
            protected=self._spans(np.vstack([bands, crop])),
            weeds=weeds,
            crop=crop,
            still=still,
        )

    def _aim(self, calibration: Calibration) -> None:
        size = calibration.width, calibration.height
        in_view = np.ones(len(_SEARCHED_MM), bool)
        for number, nozzle in enumerate(self._config.nozzles, 1):
            track = np.column_stack([np.full_like(_SEARCHED_MM, nozzle.x_mm), _SEARCHED_MM])
            pixels = calibration.to_pixels(track) + 0.5
            in_view &= ((pixels >= 0) & (pixels <= size)).all(axis=1)
            if not in_view.any():
                raise InputError(
                    f"nozzle {number}, at x_mm = {nozzle.x_mm:g}, is outside the camera's view"
                )
        near, far = _SEARCHED_MM[in_view][[0, -1]].tolist()
        self._view = near, min(far, near + _DEEPEST_VIEW_MM)
        self._size, self._calibration, self._finder = size, calibration, PlantFinder(calibration)
        if self._rows:
            self._tracker = RowTracker(calibration, self._rows.spacing_mm)

    def _spans(self, boxes: np.ndarray) -> tuple[Span, ...]:
        if not len(boxes):
            return ()
        ordered, join_mm = boxes[np.argsort(boxes[:, 2])], 2.0 * self._config.targets.margin_mm
        spans = nozzle_spans(ordered, self._reaches, join_mm).tolist()
        return tuple((int(nozzle), near, far) for nozzle, near, far in spans)

    def _bands(self, rows: list[Polyline], settings: RowSettings) -> np.ndarray:
        """Boxes over the rows that were found, and over every place where another one is due."""
        near, far = self._view
        along = np.linspace(near - _ROW_OVERHANG_MM, far + _ROW_OVERHANG_MM, _ROW_PIECES + 1)
        lines = [line[np.isfinite(line[:, 1])] for line in map(self._calibration.to_ground, rows)]
        found = [np.interp(along, line[::-1, 1], line[::-1, 0]) for line in lines if len(line)]
        if not found:
            return _NO_BOXES
        found.sort(key=np.sum)
        step, (left, right) = settings.spacing_mm, (self._reaches.min(), self._reaches.max())
        before = int(max(found[0].max() - left, 0) // step) + 1
        after = int(max(right - found[-1].min(), 0) // step) + 1
        tracks = [found[0] - before * step]
        for track in (*found, found[-1] + after * step):
            last = tracks[-1]
            gaps = max(round((track[0] - last[0]) / step), 1)
            tracks += [last + (track - last) * gap / gaps for gap in range(1, gaps + 1)]
        across = np.array(tracks)
        boxes = np.empty((len(tracks), _ROW_PIECES, 4))
        boxes[..., 0] = np.minimum(across[:, :-1], across[:, 1:]) - settings.protect_mm
        boxes[..., 1] = np.maximum(across[:, :-1], across[:, 1:]) + settings.protect_mm
        boxes[..., 2], boxes[..., 3] = along[:-1], along[1:]
        return boxes.reshape(-1, 4)

    def _stands_still(self, plants: np.ndarray, captured: float) -> bool:
        """A fixed speed cannot report a standstill, but the picture shows one."""
        if abs(captured - self._earlier_at) >= _STILL_INTERVAL_S:
            # A plant that runs through the whole picture looks the same on the move.
            near, far = self._view
            ends = (plants[:, 2] > near + _STILL_MM) | (plants[:, 3] < far - _STILL_MM)
            some = plants[ends][:_STILL_PLANTS]
            unmoved = (abs(some[:, None] - self._earlier) < _STILL_MM).all(axis=2).any(axis=1)
            self._still = bool(2 * unmoved.sum() > len(some))
            self._earlier, self._earlier_at = some, captured
        return self._still


def _touching(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    left, right, near, far = boxes.T[..., None]
    across = (left <= others[:, 1]) & (right >= others[:, 0])
    return (across & (near <= others[:, 3]) & (far >= others[:, 2])).any(axis=1)
