"""The picture that is being brushed, with what makes its next stroke quick."""

from functools import cached_property

import numpy as np

from fieldseg.errors import InputError
from fieldseg.segment.model import Model
from fieldseg.segment.tree import Tree
from fieldseg.segment.vote import median_filter
from fieldseg.training.datasets.strokes import Stroke, Strokes
from fieldseg.training.pixels import colour_keys, key_colours
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED
from fieldseg.training.teach.album import Picture
from fieldseg.training.teach.learn import Example, spread

_PLACES_PER_STROKE = 400


class Canvas:
    def __init__(self, picture: Picture) -> None:
        self.picture, self.rgb = picture, picture.read()
        height, width = self.rgb.shape[:2]
        self.blank = Strokes(width=width, height=height)
        self._places: dict[Stroke, np.ndarray] = {}

    def strokes(self) -> Strokes:
        """Read each time: the file is the truth, also if someone else has changed it."""
        path = self.picture.strokes_file
        saved = Strokes.load(path) if path.exists() else self.blank
        if (saved.height, saved.width) != self.rgb.shape[:2]:
            raise InputError(f"{path}: brushed on a picture of another size")
        return saved

    def examples(self) -> list[Example]:
        """One for each stroke, of the part that no later stroke has overruled."""
        saved, examples = self.strokes(), []
        labels = saved.rasterise().ravel()
        for stroke in saved.strokes:
            is_plant, places = stroke.label == "plant", self.places(stroke)
            places = places[labels[places] == (PLANT if is_plant else SOIL)]
            if len(places):
                examples.append(Example.under(self.rgb, places, is_plant))
        return examples

    def places(self, stroke: Stroke) -> np.ndarray:
        """Some of the pixels that a stroke covers."""
        if stroke not in self._places:
            alone = self.blank.model_copy(update={"strokes": (stroke,)}).rasterise()
            self._places[stroke] = spread(np.flatnonzero(alone != UNLABELLED), _PLACES_PER_STROKE)
        return self._places[stroke]

    def mask(self, model: Model) -> np.ndarray:
        """What the compiled model would give, without the wait for the compiler."""
        assert isinstance(model.classifier, Tree)
        keys, distinct = self._colours
        is_plant = np.zeros(1 << 24, bool)
        is_plant[distinct] = model.classifier.classify(key_colours(distinct))
        return median_filter(is_plant[keys], model.median)

    @cached_property
    def _colours(self) -> tuple[np.ndarray, np.ndarray]:
        keys, seen = colour_keys(self.rgb), np.zeros(1 << 24, bool)
        seen[keys] = True
        return keys, np.flatnonzero(seen)
