"""Coverage-guided fuzzing of everything that reads a user's bytes. CONTRIBUTING.md says how.

A reader may refuse its input with `InputError`. What it accepts must then be usable.
"""

import json
import logging
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

import fieldseg.segment.jit  # noqa: F401 (numba must not be instrumented)

with atheris.instrument_imports(include=["fieldseg", "mcap"]):
    from fieldseg import wire
    from fieldseg.consumers.calibration import load_calibration
    from fieldseg.errors import InputError
    from fieldseg.frame import Image
    from fieldseg.images.read import read_image
    from fieldseg.recording.reader import read_recording
    from fieldseg.segment.develop import preview
    from fieldseg.segment.model import load_model
    from fieldseg.segment.tree import Tree
    from fieldseg.training.datasets import open_dataset

from tests.training import labelled_sets as sets

STORED = Path(__file__).with_name("stored") / "1"
ODD_VALUES = (0, -1, 1, 0.5, 255, 2**31, 2**64, 1e-320, 1e308, -1e308, "", "\0", None, True, [], {})


def use_mask(path):
    mask = wire.decode(path.read_bytes())
    assert not mask.valid or mask.array.shape == (mask.height, mask.width)


def use_model(path):
    model = load_model(path)
    classifier, bands = model.classifier, model.classifier.bands
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, len(bands)), np.uint8)
    plants = classifier.classify(pixels if isinstance(classifier, Tree) else Image(pixels, bands))
    assert plants.shape == (5, 7) and model.hash


def use_recording(path):
    for frame, _ in read_recording(path):
        preview(frame.pixels, frame.pixel_format, frame.gains)


def use_labels(path):
    for sample in open_dataset(path.parents[path.parent.name == "labels"]):
        image, labels = sample.load()
        assert labels.shape == image.pixels.shape[:2]


def stored(*names):
    return [(STORED / name).read_bytes() for name in names]


def exports(suffix):
    return [text.encode() for name, text in sets.EXPORTS.items() if name.endswith(suffix)]


def pictures(folder):
    suffixes = "jpg", "png", "tif", "bmp"
    return [sets.save(folder / f"b.{end}", sets.SCENE[:9, :12], 6).read_bytes() for end in suffixes]


def targets(folder):
    """For each reader: its file's name, what uses the file, and good examples."""
    models = stored(*(f"{k}.json" for k in ("tree", "context", "forest", "svm-linear", "svm-rbf")))
    strokes = stored("a.png.strokes.json")[0].replace(b'40, "height": 40', b'64, "height": 48')
    return {
        "wire": ("mask", use_mask, [wire.encode(wire.Mask(1, 2, 3, 9, 2, bytes(4)))]),
        "model": ("model", use_model, models),
        "recording": ("a.mcap", use_recording, stored("recording.mcap")),
        "json": ("a.json", use_labels, exports(".json")),
        "xml": ("a.xml", use_labels, exports(".xml")),
        "strokes": ("labels/a.png.strokes.json", use_labels, [strokes]),
        "calibration": ("camera", load_calibration, stored("calibration.json")),
        "picture": ("b.png", lambda path: read_image(path).preview(), pictures(folder / ".good")),
    }


def changed(value, rng):
    """JSON with one part of it replaced, dropped or repeated."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    elif isinstance(value, list) and rng.random() < 0.1:
        value.append(value[key])
    else:
        value[key] = changed(value[key], rng)
    return value


def mutate(data, max_size, seed):
    """Changed bytes seldom get past a JSON parser, so half the changes keep the syntax."""
    if seed % 2:
        with suppress(ValueError, RecursionError):
            return json.dumps(changed(json.loads(data), random.Random(seed))).encode()[:max_size]
    return atheris.Mutate(data, max_size)


def main(target, *options):
    folder = Path(tempfile.mkdtemp(prefix="fieldseg-fuzz-"))
    name, use, examples = targets(folder)[target]
    path, corpus = folder / name, folder / ".corpus"
    sets.save(folder / "a.png", sets.SCENE)
    for made in (corpus, path.parent):
        made.mkdir(exist_ok=True)
    for number, example in enumerate(examples):
        path.write_bytes(example)
        use(path)
        (corpus / str(number)).write_bytes(example)

    def attempt(data):
        path.write_bytes(data)
        with suppress(InputError):
            use(path)

    logging.disable()
    limits = "-timeout=5", "-rss_limit_mb=2048", f"-artifact_prefix={folder}/"
    atheris.Setup([target, str(corpus), *limits, *options], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
