"""A folder's strokes, and the model that they give so far."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from fieldseg.errors import InputError
from fieldseg.segment.model import check_median, load_model
from fieldseg.training.datasets.strokes import MAX_STROKES, Stroke
from fieldseg.training.teach.album import Picture
from fieldseg.training.teach.canvas import Canvas
from fieldseg.training.teach.learn import METHOD, Example, learn, sample_colours

MAX_POINTS = 2000


def check_replaceable(out: Path) -> None:
    if not out.exists():
        return
    with suppress(InputError):
        if load_model(out).provenance.get("method") == METHOD:
            return
    raise InputError(f"{out}: exists, and teach did not write it; move it or choose another --out")


class Lesson:
    """Use it from one thread."""

    def __init__(self, pictures: list[Picture], median: int | None = None) -> None:
        self.pictures = pictures
        self.examples: dict[Picture, list[Example]] = {}
        self._samples: dict[Picture, np.ndarray] = {}
        self._median = None if median is None else check_median(median)
        self._canvas: Canvas | None = None
        for picture in pictures:
            if picture.strokes_file.exists():
                self._study(self.open(picture))
        self._learn()

    def open(self, picture: Picture) -> Canvas:
        if self._canvas is None or self._canvas.picture is not picture:
            self._canvas = Canvas(picture)
        return self._canvas

    def add(self, picture: Picture, stroke: Stroke) -> None:
        """The stroke is on disk before anything else happens. Sent twice, it counts once."""
        canvas = self.open(picture)
        strokes = canvas.strokes().strokes
        if len(stroke.points) > MAX_POINTS:
            raise InputError(f"the stroke has more than the limit of {MAX_POINTS:,} points")
        if not len(canvas.places(stroke)):
            raise InputError("the stroke covers no part of the picture")
        if len(strokes) == MAX_STROKES:
            raise InputError(f"{picture.name}: has the limit of {MAX_STROKES:,} strokes")
        picture.keep(canvas.rgb)
        self._change(canvas, strokes if strokes[-1:] == (stroke,) else (*strokes, stroke))

    def undo(self, picture: Picture, stroke: Stroke) -> None:
        """The stroke is named, so that a repeated request or a second browser takes no other."""
        canvas = self.open(picture)
        self._change(canvas, tuple(kept for kept in canvas.strokes().strokes if kept != stroke))

    def save(self, out: Path) -> None:
        if self.learnt is None:
            raise InputError("brush both plant and soil first")
        check_replaceable(out)
        self.learnt.model.save(out)

    def _change(self, canvas: Canvas, strokes: tuple[Stroke, ...]) -> None:
        if strokes:
            canvas.blank.model_copy(update={"strokes": strokes}).save(canvas.picture.strokes_file)
        else:
            canvas.picture.strokes_file.unlink(missing_ok=True)
        self._study(canvas)
        self._learn()

    def _study(self, canvas: Canvas) -> None:
        self.examples[canvas.picture] = canvas.examples()
        self._samples[canvas.picture] = sample_colours(canvas.rgb)

    def _learn(self) -> None:
        # In the album's order, so that a restart finds the same model.
        brushed = [picture for picture in self.pictures if self.examples.get(picture)]
        examples = [example for picture in brushed for example in self.examples[picture]]
        self.learnt = learn(examples, [self._samples[p] for p in brushed], self._median)
