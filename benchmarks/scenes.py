"""Real pictures at any size, from bare soil to closed canopy."""

from functools import cache

import cv2
import numpy as np

from benchmarks.common import DATA, baselines
from fieldseg.training.datasets import open_dataset
from fieldseg.training.sample import PLANT, SOIL, Labelled

_SMALLEST_PATCH = 64


@cache
def held_out(name: str) -> list[Labelled]:
    baselines()
    return [sample.load() for sample in open_dataset(DATA / name / "test")]


def pure_patches(kind: int) -> list[np.ndarray]:
    """Each picture's largest square that is all soil, or all plant."""
    patches = []
    for image, labels in held_out("soy") + held_out("wheat"):
        room = cv2.distanceTransform(np.pad(labels == kind, 1).view(np.uint8), cv2.DIST_C, 3)[
            1:-1, 1:-1
        ]
        (y, x), half = np.unravel_index(room.argmax(), room.shape), int(room.max()) - 4
        if 2 * half >= _SMALLEST_PATCH:
            patches.append(image.pixels[y - half : y + half, x - half : x + half])
    return patches


def mirrored(patch: np.ndarray, width: int, height: int) -> np.ndarray:
    margins = (0, max(height - len(patch), 0)), (0, max(width - patch.shape[1], 0)), (0, 0)
    return np.pad(patch, margins, "symmetric")[:height, :width].copy()


def scenes(width: int, height: int, count: int):
    """Each scene's name, and `count` BGR frames of it."""
    sources = {
        "Bare soil": pure_patches(SOIL),
        "Soy": [image.pixels for image, _ in held_out("soy")],
        "Wheat": [image.pixels for image, _ in held_out("wheat")],
        "Canopy": pure_patches(PLANT),
    }
    for name, patches in sources.items():
        chosen = (patches[n * len(patches) // count] for n in range(count))
        yield name, [mirrored(patch[..., ::-1], width, height) for patch in chosen]
    yield (
        "Noise",
        list(np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)),
    )
