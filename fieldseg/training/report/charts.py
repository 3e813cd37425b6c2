"""The drawings in an evaluation report."""

from collections.abc import Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fieldseg.segment.tree import Leaf, Tree
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED

DRAWN_DEPTH = 5
MOST_BARS = 30
GREEN, BROWN = "#1f7a45", "#8a6240"

ERROR_COLOURS = {
    "plant found": (0, 158, 115),
    "soil taken for plant": (255, 0, 200),
    "plant missed": (255, 215, 0),
    "unlabelled": (40, 50, 80),
}


def error_map(rgb: np.ndarray, labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The picture in grey, painted with `ERROR_COLOURS`."""
    painted = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) // 2, cv2.COLOR_GRAY2RGB)
    plant = labels == PLANT
    areas = plant & mask, (labels == SOIL) & mask, plant & ~mask, labels == UNLABELLED
    for area, colour in zip(areas, ERROR_COLOURS.values(), strict=True):
        painted[area] = colour
    return painted


def importance_chart(shares: Mapping[str, float]) -> Figure:
    names = sorted(shares, key=shares.__getitem__)[-MOST_BARS:]
    figure = Figure(figsize=(6.5, 0.6 + 0.26 * len(names)))
    axes = figure.subplots()
    axes.barh(range(len(names)), [shares[name] for name in names], color=GREEN)
    axes.set_yticks(range(len(names)), [name[:40] for name in names], parse_math=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Share of the model's importance")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def tree_drawing(tree: Tree) -> Figure:
    """From left to right, a line for each leaf, so that a wide tree grows down the page."""
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    lines = columns = 0

    def draw(index: int, depth: int) -> float:
        nonlocal lines, columns
        node, columns = tree.nodes[index], max(columns, depth + 1)
        if isinstance(node, Leaf) or depth == DRAWN_DEPTH:
            height, lines = float(lines), lines + 1
            text, colour = "more splits", "#5d6a63"
            if isinstance(node, Leaf):
                text, colour = ("plant", GREEN) if node.plant else ("soil", BROWN)
            fill, ink = colour, "white"
        else:
            ends = draw(node.high, depth + 1), draw(node.low, depth + 1)
            height, fork = sum(ends) / 2, depth + 0.78
            for end, answer in zip(ends, ("yes", "no"), strict=True):
                axes.plot([depth, fork, fork, depth + 1], [height, height, end, end], c="#aab5ae")
                axes.text(fork + 0.02, end - 0.08, answer, size=7, color="#5d6a63")
            text, colour = f"{node.feature} > {node.threshold:.4g}", "#aab5ae"
            fill, ink = "white", "black"
        frame = {"boxstyle": "round", "facecolor": fill, "edgecolor": colour}
        axes.text(depth, height, text, size=9, va="center", color=ink, bbox=frame)
        return height

    draw(0, 0)
    axes.set(xlim=(-0.05, columns - 0.4), ylim=(lines - 0.5, -0.6))
    axes.set_axis_off()
    figure.set_size_inches(1.75 * (columns - 0.35), 0.3 * lines + 0.1)
    return figure
