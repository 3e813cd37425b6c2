"""ANOVA and Tukey's HSD for balanced designs.

Balance turns both into sums over means, so time and memory follow the number of scores. A general
linear model would need a column for every image.
"""

from collections.abc import Sequence
from itertools import combinations
from math import prod
from string import ascii_letters
from typing import NamedTuple

import numpy as np
from scipy import integrate, optimize, stats

EPSILON = 0.005
ALPHA = 0.05


def logit(iou: np.ndarray) -> np.ndarray:
    return np.log((iou + EPSILON) / (1 - iou + EPSILON))


class Term(NamedTuple):
    name: str
    df: int
    sum_sq: float
    mean_sq: float
    f: float | None = None
    p: float | None = None


def anova(scores: np.ndarray, factors: Sequence[str], block: str | None = None) -> list[Term]:
    """Every effect and interaction, then the residuals. The last axis holds the replicates.

    With a `block`, the replicates are the levels of one more main effect, of that name.
    """
    axes = range(scores.ndim)
    effects = {
        ":".join(factors[axis] for axis in chosen): chosen
        for order in range(1, len(factors) + 1)
        for chosen in combinations(axes[:-1], order)
    }
    if block:
        effects[block] = (axes[-1],)
    rest = scores - scores.mean()
    sums = []
    for name, chosen in effects.items():
        effect = rest.mean(axis=tuple(a for a in axes if a not in chosen), keepdims=True)
        rest = rest - effect
        df = prod(scores.shape[axis] - 1 for axis in chosen)
        sums.append((name, df, float((effect**2).mean() * scores.size)))
    rest_df, rest_sum = scores.size - 1 - sum(df for _, df, _ in sums), float((rest**2).sum())
    terms = []
    for name, df, total in sums:
        f = float(_beyond_rounding(total / df) / _noise(rest_sum / rest_df))
        terms.append(Term(name, df, total, total / df, f, float(stats.f.sf(f, df, rest_df))))
    return [*terms, Term("residuals", rest_df, rest_sum, rest_sum / rest_df)]


def _beyond_rounding(variance: float) -> float:
    return variance if variance > 1e-20 else 0.0


def _noise(variance: float) -> float:
    """Never zero, though every image may score the same."""
    return max(variance, 1e-20)


class Tukey(NamedTuple):
    means: np.ndarray
    margin: float
    """The honestly significant difference: half the width of each pair's confidence interval."""
    p: np.ndarray
    """The adjusted p-value of each pair of groups."""
    letters: list[str]
    """Groups that share a letter do not differ significantly."""


def tukey(scores: np.ndarray) -> Tukey:
    """Compare the rows of (groups, replicates)."""
    groups, replicates = scores.shape
    df = groups * (replicates - 1)
    means = scores.mean(axis=1)
    error = np.sqrt(_noise(scores.var(axis=1, ddof=1).mean()) / replicates)
    critical = optimize.brentq(lambda q: range_tail(np.array(q), groups, df) - ALPHA, 0, 100)
    p = np.array([range_tail(abs(means - mean) / error, groups, df) for mean in means])
    return Tukey(means, critical * error, p, group_letters(means, critical * error))


def range_tail(q: np.ndarray, groups: int, df: int) -> np.ndarray:
    """`scipy.stats.studentized_range.sf` for many `q` at once; SciPy integrates for each anew."""
    scale = stats.chi(df, scale=df**-0.5)

    def below(s: np.ndarray) -> np.ndarray:
        z = np.linspace(-8, 8, 129)
        spread = stats.norm.cdf(z) - stats.norm.cdf(z - np.multiply.outer(q, s)[..., None])
        lowest = groups * stats.norm.pdf(z) * spread ** (groups - 1)
        return integrate.trapezoid(lowest, z) * scale.pdf(s)

    inside, _ = integrate.fixed_quad(below, scale.ppf(1e-14), scale.isf(1e-14), n=64)
    return np.clip(1 - inside, 0, 1)


def group_letters(means: np.ndarray, margin: float) -> list[str]:
    """A letter for each longest run of ranked means that spans no more than `margin`."""
    ranked = np.sort(means)[::-1]
    floors = [ranked[ranked >= top - margin].min() for top in ranked]
    runs = [(ranked[floors.index(floor)], floor) for floor in dict.fromkeys(floors)]
    return [
        "".join(ascii_letters[n] for n, (top, floor) in enumerate(runs) if floor <= mean <= top)
        for mean in means
    ]
