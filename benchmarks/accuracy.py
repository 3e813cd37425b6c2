"""Mean IoU on `test`: of every kind of model, and of the built-in ones under changed light."""

from itertools import product

import numpy as np

from benchmarks.common import print_table, timed, trained
from benchmarks.scenes import held_out, mirrored, pure_patches
from fieldseg import Segmenter
from fieldseg.batch import Problems
from fieldseg.frame import Image
from fieldseg.simulation.field import Field
from fieldseg.simulation.painter import BANDS
from fieldseg.simulation.settings import FieldSettings
from fieldseg.training.methods import train_model
from fieldseg.training.metrics import confusion
from fieldseg.training.options import Options
from fieldseg.training.sample import Labelled, Sample

SETS = ("soy", "wheat")
BUILT_IN = ("exg", "default", "context")
# One stop doubles a raw camera's values. These pictures are gamma-encoded, where it gives 1.37×.
STOPS = (2, 2 ** (1 / 2.2))


def lights(stop: float) -> list[tuple[float, float, float]]:
    """Red and blue gains off by a tenth either way, each with one stop more and less."""
    return [(r * e, e, b * e) for r, b, e in product((0.9, 1.1), (0.9, 1.1), (1 / stop, stop))]


def scores(model, pictures: list[Labelled], names=("iou",), light=None) -> list[float]:
    segmenter = Segmenter(model, threads=2)

    def mask(image: Image) -> np.ndarray:
        return segmenter(*image) if light is None else segmenter(image.pixels, "RGB8", light)

    counts = [confusion(mask(image), labels) for image, labels in pictures]
    return [float(np.nanmean([getattr(count, name) for count in counts])) for name in names]


def moss(first_seed: int) -> list[Labelled]:
    settings = {"width": 640, "height": 400, "mm_per_pixel": 1.2, "moss_per_m2": 40}
    fields = [Field(FieldSettings(seed=first_seed + n, **settings)) for n in range(10)]
    return [Labelled(Image(f.pixels(0, BANDS), BANDS), f.mask(0).view(np.uint8)) for f in fields]


def five_models(tests: dict[str, list[Labelled]]):
    names = "iou", "dice", "sensitivity", "accuracy", "precision"
    for data, method in product(SETS, ("svm-linear", "svm-rbf", "forest")):
        yield data, method, "6", scores(trained(method, data), tests[data], names)
    for method in ("svm-linear", "forest"):
        yield (
            "red-nir",
            method,
            "all",
            scores(trained(method, "red-nir"), held_out("red-nir"), names),
        )
    samples = [Sample(str(n), lambda picture=picture: picture) for n, picture in enumerate(moss(0))]
    six = [(method, "hsv") for method in ("svm-linear", "svm-rbf", "forest")]
    for method, features in [*six, ("svm-linear", "all"), ("forest", "all")]:
        model = train_model(samples, method, Options(features=features), Problems())
        yield (
            "simulated moss",
            method,
            features.replace("hsv", "6"),
            scores(model, moss(100), names),
        )


def main() -> None:
    tests = {name: held_out(name) for name in SETS}

    def own(method: str, data: str) -> str:
        seconds, model = timed(trained, method, data)
        picked = f", {model.provenance['method']}" if method == "auto" else ""
        return f"{scores(model, tests[data])[0]:.3f} ({seconds:.0f} s{picked})"

    methods = "exg", "cidtc", "csdtc", "colour", "context", "auto"
    print_table(["Trained on each set", *SETS], ([m, *(own(m, s) for s in SETS)] for m in methods))

    def under_lights(model: str, data: str) -> list[str]:
        plain = scores(model, tests[data])[0]
        relit = [[scores(model, tests[data], light=light) for light in lights(s)] for s in STOPS]
        return [f"{value:.3f}" for value in (plain, *(plain - np.mean(relit, axis=(1, 2))))]

    print_table(
        ["Built-in", *(title for name in SETS for title in (name, "Lost, 2×", "Lost, 1.37×"))],
        ([model, *under_lights(model, "soy"), *under_lights(model, "wheat")] for model in BUILT_IN),
    )

    def invented(model: str, kind: int) -> str:
        segmenter = Segmenter(model)
        frames = [mirrored(patch, 640, 640) for patch in pure_patches(kind)]
        wrong = [np.mean(segmenter(frame) != kind) for frame in frames]
        return (
            f"{np.median(wrong):.2%}, {np.mean(wrong):.1%}, {max(wrong):.0%} ({len(frames)} frames)"
        )

    print_table(
        ["Wrong pixels: median, mean, worst", "Bare soil", "Closed canopy"],
        ([model, invented(model, 0), invented(model, 1)] for model in BUILT_IN),
    )
    print_table(
        ["Data", "Model", "Features", "IoU", "Dice", "Sensitivity", "Accuracy", "Precision"],
        ([*row[:3], *(f"{value:.3f}" for value in row[3])] for row in five_models(tests)),
    )


if __name__ == "__main__":
    main()
