"""Finding the comb with no earlier frame to start from: the spectrum's peaks, then fitted."""

from operator import attrgetter

import numpy as np

from fieldseg.consumers.rows.comb import COLUMNS, Comb, Fit, Fitter, Known, Prior
from fieldseg.consumers.rows.evidence import Evidence
from fieldseg.consumers.rows.spectrum import peaks

_LONE_SPACING = 1.3
_PEAKS, _FITTED = 4, 3


def prior(known: Known) -> Prior:
    """Straight rows seen from above are the simplest account, so others must fit better."""
    spacing = 1 / known.spacing**2 if known.spacing else 0.0
    taper = 0.002 if known.taper is None else 2.0
    return Prior(
        Comb(0, 0, 0, known.spacing or 0.0, known.taper or 0.0, 0),
        Comb(centre=0, lean=0.1, bend=1.0, spacing=4 * spacing, taper=taper, reach=0),
    )


def search(fitter: Fitter, known: Known) -> Evidence:
    """The most convincing comb, which may be no good."""
    belief, starts = prior(known), []
    for rank, peak in enumerate(peaks(fitter, known, _PEAKS)):
        variants = _variants(peak, known, lone=rank == 0)
        scores = fitter.scores(variants, belief)
        best = scores.argmax()
        starts.append(Fit(scores[best], Comb(*variants[best].tolist())))
    fits = (fitter.fit(comb, belief, rounds=7) for _, comb in sorted(starts)[-_FITTED:])
    return max((Evidence(fitter.cover, fit) for fit in fits), key=attrgetter("confidence"))


def _variants(peak: Comb, known: Known, lone: bool) -> np.ndarray:
    """Thin rows are as strong at multiples of their frequency, and a lone row at every one."""
    choices = [(0, peak.spacing)]  # the tooth to keep, and the spacing
    if not known.spacing:
        choices += [(k, every * peak.spacing) for every in (2, 3) for k in range(every)]
        if lone:
            most = min(round(0.5 / peak.spacing), 3)
            choices += [(k, _LONE_SPACING) for k in range(-most, most + 1)]
    shapes = [
        Comb(*peak.from_tooth(k)[:3], spacing, *peak[4:]).centred()[:-1] for k, spacing in choices
    ]
    reaches = peak.reach, max(peak.reach / 2.5, 1.5 / COLUMNS)
    return np.array([(*shape, reach) for reach in reaches for shape in shapes], float)
