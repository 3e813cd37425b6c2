"""Small labelled pictures of round plants on noisy soil."""

import cv2
import numpy as np

from fieldseg.frame import Image
from fieldseg.training.sample import Labelled, Sample
from tests.training.labelled_sets import mask_folder


def plot(seed, leaf=(80, 120, 60), size=72, noise=14):
    rng = np.random.default_rng(seed)
    labels = np.zeros((size, size), np.uint8)
    for x, y in rng.integers(14, size - 14, (2, 2)).tolist():
        cv2.circle(labels, (x, y), 11, 1, -1)
    pixels = rng.normal(np.where(labels[..., None], leaf, (120, 100, 80)), noise)
    return Labelled(Image(pixels.clip(0, 255).astype(np.uint8)), labels)


def in_memory(pictures, group="plots", name="{}.png"):
    return [Sample(name.format(n), lambda p=p: p, group) for n, p in enumerate(pictures)]


def on_disk(folder, seeds, **options):
    for seed in seeds:
        image, labels = plot(seed, **options)
        mask_folder(folder, labels * 255, str(seed), image.pixels)
    return folder
