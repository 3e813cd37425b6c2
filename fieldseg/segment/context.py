"""The context model, as stored in a model file: two tiny networks in 16-bit arithmetic.

The first looks at each cell's surroundings and at the whole frame, and sets the biases of the
second, which looks at each pixel. The costly part thus runs on a sixteenth of the pixels, and edges
stay sharp.
"""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fieldseg.files import Document
from fieldseg.frame import RGB, Image
from fieldseg.segment.context_features import (
    CELL,
    CELL_INPUTS,
    PIXEL_INPUTS,
    ContextInputs,
    context_inputs,
)

MAX_UNITS = 64
HIDDEN_CAP = 2047
HIDDEN_SHIFT = 4

Int16 = Annotated[int, Field(ge=-32768, le=32767)]
Matrix = Annotated[tuple[tuple[Int16, ...], ...], Field(min_length=1, max_length=MAX_UNITS)]


class Context(Document):
    """A layer has a row per unit. A unit adds ⌊input × weight / 65536⌋ for each input, in order.

    Sums saturate at the ends of 16 bits.
    """

    kind: Literal["context"] = "context"
    hidden: Matrix
    """Each row is a bias, then a weight per cell input."""
    steering: Matrix
    """Each row is a bias, then a weight per hidden unit. It gives a voter's bias in that cell."""
    voters: Matrix
    """Each row is a weight per pixel input. Voters are for and against plant in turn."""
    threshold: Int16

    @model_validator(mode="after")
    def _layers_fit(self) -> Self:
        widths = CELL_INPUTS + 1, len(self.hidden) + 1, PIXEL_INPUTS
        for name, width in zip(("hidden", "steering", "voters"), widths, strict=True):
            if {len(row) for row in getattr(self, name)} != {width}:
                raise ValueError(f"each row of {name} needs {width} numbers")
        if len(self.voters) != len(self.steering) or len(self.voters) % 2:
            raise ValueError("steering and voters need the same, even number of rows")
        return self

    @property
    def bands(self) -> tuple[str, ...]:
        return RGB

    @property
    def features(self) -> tuple[str, ...]:
        return "(G−R)/s", "(G−B)/s", "log s", "greenness", "roughness", "the frame's mean colour"

    def classify(self, image: Image) -> np.ndarray:
        """The plain NumPy reference: an (H, W) bool mask."""
        return self.scores(context_inputs(image.rgb())) > self.threshold

    def scores(self, inputs: ContextInputs) -> np.ndarray:
        hidden = [_unit(row[0], row[1:], inputs.cells) for row in self.hidden]
        active = np.clip(hidden, 0, HIDDEN_CAP) << HIDDEN_SHIFT
        height, width = inputs.pixels.shape[1:]
        score = np.zeros((height, width), np.int32)
        for turn, (steer, voter) in enumerate(zip(self.steering, self.voters, strict=True)):
            bias = _unit(steer[0], steer[1:], active).repeat(CELL, 0).repeat(CELL, 1)
            vote = _unit(bias[:height, :width], voter, inputs.pixels).clip(min=0)
            score = (score - vote if turn % 2 else score + vote).clip(-32768, 32767)
        return score

    def summary(self) -> str:
        return f"{len(self.hidden)} units per cell steer {len(self.voters)} voters per pixel"


def _unit(bias: np.ndarray | int, weights: tuple[int, ...], inputs: np.ndarray) -> np.ndarray:
    total = np.asarray(bias)
    for weight, plane in zip(weights, inputs, strict=True):
        total = (total + (plane * np.int32(weight) >> 16)).clip(-32768, 32767)
    return total
