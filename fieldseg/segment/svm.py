"""Support vector machines, as stored in a model file."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fieldseg.files import Coefficient
from fieldseg.segment.bands import BandClassifier

MAX_VECTORS = 50_000
_PAIRS_AT_A_TIME = 1 << 20

_Positive = Annotated[Coefficient, Field(ge=1e-15)]


class LinearSvm(BandClassifier):
    """Plant where features · weights + bias is positive."""

    kind: Literal["svm-linear"] = "svm-linear"
    weights: tuple[Coefficient, ...]
    bias: Coefficient

    @model_validator(mode="after")
    def _one_weight_per_feature(self) -> Self:
        if len(self.weights) != len(self.features):
            raise ValueError("there must be one weight for each feature")
        return self

    def classify_columns(self, columns: np.ndarray) -> np.ndarray:
        score = np.full(columns.shape[1], self.bias)
        for weight, column in zip(np.array(self.weights), columns, strict=True):
            score += weight * column
        return score > 0

    def summary(self) -> str:
        terms = (f"{w:+.4g}·{name}" for w, name in zip(self.weights, self.features, strict=True))
        return f"plant if {' '.join(terms)} {self.bias:+.4g} > 0"


class GaussianSvm(BandClassifier):
    """With z = (features − mean) / scale: plant if Σ weight·exp(−γ‖z − vector‖²) + bias > 0."""

    kind: Literal["svm-rbf"] = "svm-rbf"
    mean: tuple[Coefficient, ...]
    scale: tuple[_Positive, ...]
    gamma: _Positive
    vectors: tuple[tuple[Coefficient, ...], ...] = Field(
        min_length=1, max_length=MAX_VECTORS, fail_fast=True
    )
    weights: tuple[Coefficient, ...]
    bias: Coefficient

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if {len(row) for row in (self.mean, self.scale, *self.vectors)} != {len(self.features)}:
            raise ValueError("mean, scale and each vector need one number for each feature")
        if len(self.weights) != len(self.vectors):
            raise ValueError("there must be one weight for each vector")
        return self

    def standardised(self, columns: np.ndarray) -> np.ndarray:
        return (columns - np.array(self.mean)[:, None]) / np.array(self.scale)[:, None]

    def classify_columns(self, columns: np.ndarray) -> np.ndarray:
        vectors, weights = np.array(self.vectors), np.array(self.weights)
        points = self.standardised(columns)
        plant = np.empty(points.shape[1], bool)
        step = _PAIRS_AT_A_TIME // len(vectors)
        for start in range(0, len(plant), step):
            some = points[:, start : start + step]
            distances = (vectors**2).sum(1)[:, None] - 2 * vectors @ some + (some**2).sum(0)
            plant[start : start + step] = weights @ np.exp(-self.gamma * distances) + self.bias > 0
        return plant

    def summary(self) -> str:
        return f"{len(self.vectors):,} support vectors, γ = {self.gamma:.4g}"
