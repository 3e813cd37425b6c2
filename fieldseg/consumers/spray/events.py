"""What the sprayer did and left undone. Times are in seconds, and places in mm along the track."""

from dataclasses import dataclass


@dataclass(slots=True)
class Pulse:
    nozzle: int
    """Counted from 1, in the config's order."""
    frame_id: int
    """The frame that first showed the pulse's first plant."""
    run_id: int
    model_hash: str
    planned_open: float
    opened: float
    from_mm: float
    late: bool
    """It opened so late that the margin before the plant was used up, or it never opened."""
    planned_close: float = 0.0
    closed: float = 0.0
    to_mm: float = 0.0
    cut_short: str = ""
    """The reason, if it did not end as planned."""


@dataclass(slots=True)
class Gap:
    """Ground that passed the nozzles of an armed sprayer, which could not act on it."""

    reason: str
    started: float
    ended: float
    from_mm: float
    to_mm: float


Event = Pulse | Gap
