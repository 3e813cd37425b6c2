"""CIDTC on every pixel of the study's 20 pictures: merged colours beside plain scikit-learn.

Both start from pictures in memory and end with the same tree. The plain way is not cut down, and
needs about 4 GB.
"""

import sys
import time
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import QUICK
from benchmarks.study import seedlings
from fieldseg.frame import Image
from fieldseg.segment.features import INDICES, colour_features
from fieldseg.training.datasets import Problems
from fieldseg.training.paper import fit_paper, training_pixels
from fieldseg.training.sample import Labelled, Sample


def main() -> None:
    pictures = list(seedlings(range(1 if QUICK else 20)))
    samples = [
        Sample(str(n), partial(Labelled, Image(rgb), mask.view(np.uint8)))
        for n, (rgb, mask) in enumerate(pictures)
    ]

    start = time.perf_counter()
    pixels = training_pixels(samples, "ALL", None, 0, Problems())
    ours = fit_paper(pixels, "cidtc", 0).estimator
    merged_s = time.perf_counter() - start

    start = time.perf_counter()
    features = np.concatenate([colour_features(rgb.reshape(-1, 3), INDICES) for rgb, _ in pictures])
    plain = DecisionTreeClassifier(max_depth=ours.max_depth, random_state=0)
    plain.fit(features, np.concatenate([mask.ravel() for _, mask in pictures]))
    plain_s = time.perf_counter() - start

    for part in ("feature", "threshold", "value"):
        if not np.array_equal(getattr(ours.tree_, part), getattr(plain.tree_, part)):
            sys.exit(f"the trees differ in {part}")
    print(f"The same tree of depth {ours.max_depth}, with {ours.tree_.node_count} nodes\n")
    print("| Way | Rows | Seconds | Speed-up |\n|---|---|---|---|")
    for name, rows, seconds in (
        ("Plain scikit-learn, given the depth", len(features), plain_s),
        ("fieldseg, with merging and pre-pruning", len(pixels.weights), merged_s),
    ):
        print(f"| {name} | {rows:,} | {seconds:.1f} | {plain_s / seconds:.1f}× |")


if __name__ == "__main__":
    main()
