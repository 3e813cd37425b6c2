"""The second paper's models beside scikit-learn, features included, on the same cores."""

import numpy as np

from benchmarks.common import DATA, QUICK, SIZES, camera_frames, print_table, timed
from benchmarks.scenes import mirrored
from fieldseg import Segmenter
from fieldseg.batch import Problems
from fieldseg.frame import RGB, Image
from fieldseg.segment.bands import HSV_FEATURES, band_features
from fieldseg.segment.model import Model
from fieldseg.training.datasets import open_dataset
from fieldseg.training.multiband import DRAWN_PIXELS, ESTIMATORS, draw_pixels, export
from fieldseg.training.options import Options


def compare(method: str, data: str, width: int, height: int, threads: int) -> list[object]:
    samples = open_dataset(DATA / data / "train")
    count = 2000 if QUICK else DRAWN_PIXELS[method]
    estimator = ESTIMATORS[method](0).fit(
        *draw_pixels(samples, HSV_FEATURES, count, Options(), Problems())
    )
    if method == "forest":
        estimator.set_params(n_jobs=threads)
    segmenter = Segmenter(Model(median=1, classifier=export(estimator, RGB, HSV_FEATURES)), threads)
    frames = camera_frames(data)
    rgb = mirrored(frames[len(frames) // 2][..., ::-1], width, 40 if QUICK else height)

    def theirs() -> np.ndarray:
        return estimator.predict(band_features(Image(rgb), HSV_FEATURES).reshape(6, -1).T.copy())

    (their_s, expected), (our_s, mask) = timed(theirs), timed(segmenter, rgb)
    wrong = np.count_nonzero(mask.ravel() != expected)
    return [
        method,
        data,
        f"{width}×{height}",
        threads,
        their_s,
        our_s,
        f"{their_s / our_s:.1f}×",
        wrong,
    ]


def main() -> None:
    # At 20 megapixels, scikit-learn's Gaussian SVM would take minutes.
    cases = [
        *(("forest", "soy", *size, 1) for size in SIZES),
        ("forest", "soy", *SIZES[1], 2),
        ("forest", "wheat", 350, 350, 1),
        *(("svm-rbf", "soy", *size, 1) for size in SIZES[:2]),
        ("svm-rbf", "wheat", 350, 350, 1),
        *(("svm-linear", "soy", *size, 1) for size in SIZES),
    ]
    header = "Model", "Data", "Size", "Threads", "scikit-learn, s", "fieldseg, s", "Faster"
    print_table([*header, "Labels that differ"], (compare(*case) for case in cases))


if __name__ == "__main__":
    main()
