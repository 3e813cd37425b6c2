"""Fitting the context model's two networks in floating point, and rounding them to 16 bits."""

from typing import NamedTuple

import numpy as np

from fieldseg.segment.context import HIDDEN_CAP, HIDDEN_SHIFT, Context

HIDDEN, VOTERS = 16, 6
_STEPS, _BATCH = 4000, 512
_RATE, _DECAY, _WARM_UP = 0.02, 0.06, 100
_SIGNS = np.resize(np.array([1, -1], np.float32), VOTERS)
_LARGEST_WEIGHT = 32767 / 65536
_FINEST_SCORE = 512  # steps per unit of log-odds; finer ones would saturate


class Cells(NamedTuple):
    """N cells, and a few pixels of each."""

    inputs: np.ndarray
    """(N, cell inputs)"""
    pixels: np.ndarray
    """(N, pixels, pixel inputs)"""
    is_plant: np.ndarray
    """(N, pixels)"""
    weights: np.ndarray
    """(N, pixels)"""


class _Layers(NamedTuple):
    """Weights are by [input, unit]."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    steering: np.ndarray
    steering_bias: np.ndarray
    voters: np.ndarray
    bias: np.ndarray


class Fitted(NamedTuple):
    even: Context
    """Its threshold is at even odds."""
    scale: float
    """Steps of score per unit of log-odds."""

    def cut_at(self, log_odds: float) -> Context:
        threshold = np.clip(self.even.threshold + round(log_odds * self.scale), -32768, 32767)
        return self.even.model_copy(update={"threshold": int(threshold)})


def fit_network(cells: Cells, seed: int) -> Fitted:
    """Adam on the weighted log loss."""
    rng = np.random.default_rng(seed)
    order = np.resize(rng.permutation(len(cells.inputs)), len(cells.inputs) + _BATCH)
    inputs, pixels, is_plant, weights = (part[order].astype(np.float32) for part in cells)
    cell_scale, pixel_scale = (
        _standardise(inputs),
        _standardise(pixels.reshape(-1, pixels.shape[2])),
    )
    weights /= weights.mean()

    def start(rows: int, columns: int) -> np.ndarray:
        return rng.standard_normal((rows, columns), np.float32) * rows**-0.5

    layers = _Layers(
        *(start(inputs.shape[1], HIDDEN), np.zeros(HIDDEN, np.float32)),
        *(start(HIDDEN, VOTERS), np.zeros(VOTERS, np.float32)),
        *(start(pixels.shape[2], VOTERS), np.zeros(1, np.float32)),
    )
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    for step in range(1, _STEPS + 1):
        first = rng.integers(len(order) - _BATCH)
        batch = Cells(
            *(part[first : first + _BATCH] for part in (inputs, pixels, is_plant, weights))
        )
        rate = _RATE * min(step / _WARM_UP, 1) * (1 - step / _STEPS)
        gradients = _gradients(layers, batch)
        for layer, gradient, (mean, square) in zip(layers, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + _DECAY * layer)
    peaks = (inputs @ layers.hidden + layers.hidden_bias).max(axis=0)
    return _quantise(layers, cell_scale, pixel_scale, peaks)


def _standardise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In place. Returns each input's mean and spread."""
    mean = rows.mean(axis=0, dtype=float)
    spread = rows.std(axis=0, dtype=float).clip(min=400)  # or a near-constant input gets huge
    rows -= mean
    rows /= spread
    return mean, spread


def _gradients(layers: _Layers, batch: Cells) -> _Layers:
    count, per_cell, _ = batch.pixels.shape
    pixels = batch.pixels.reshape(count * per_cell, -1)
    active = np.maximum(batch.inputs @ layers.hidden + layers.hidden_bias, 0)
    biases = active @ layers.steering + layers.steering_bias
    votes = np.maximum(pixels @ layers.voters + biases.repeat(per_cell, axis=0), 0)
    chance = 0.5 + 0.5 * np.tanh((votes @ _SIGNS + layers.bias) / 2)
    by_score = (chance - batch.is_plant.ravel()) * batch.weights.ravel() / len(pixels)
    by_vote = np.outer(by_score, _SIGNS) * (votes > 0)
    by_bias = np.einsum("npv->nv", by_vote.reshape(count, per_cell, -1))
    by_active = by_bias @ layers.steering.T * (active > 0)
    return _Layers(
        *(batch.inputs.T @ by_active, by_active.sum(axis=0)),
        *(active.T @ by_bias, by_bias.sum(axis=0)),
        *(pixels.T @ by_vote, by_score.sum(keepdims=True)),
    )


def _quantise(
    layers: _Layers,
    cell_scale: tuple[np.ndarray, np.ndarray],
    pixel_scale: tuple[np.ndarray, np.ndarray],
    peaks: np.ndarray,
) -> Fitted:
    """A rectifier commutes with scaling, so each unit gets the finest steps that fit 16 bits."""
    hidden, voters = layers.hidden / cell_scale[1][:, None], layers.voters / pixel_scale[1][:, None]
    hidden_bias = layers.hidden_bias - cell_scale[0] @ hidden
    steering_bias = layers.steering_bias - pixel_scale[0] @ voters
    steps = np.minimum(_LARGEST_WEIGHT / abs(hidden).max(axis=0), HIDDEN_CAP / peaks.clip(min=1))
    steering = layers.steering / (steps[:, None] * 2**HIDDEN_SHIFT)
    scale = min(_LARGEST_WEIGHT / max(abs(voters).max(), abs(steering).max()), _FINEST_SCORE)

    def rows(weights: np.ndarray, *bias: np.ndarray) -> list[list[int]]:
        return (
            np.column_stack([*bias, weights.T * 65536])
            .round()
            .clip(-32768, 32767)
            .astype(int)
            .tolist()
        )

    # Each product is rounded down, by half a step on average.
    context = Context(
        hidden=rows(hidden * steps, hidden_bias * steps + len(hidden) / 2),
        steering=rows(steering * scale, steering_bias * scale + (HIDDEN / 2 + len(voters)) / 2),
        voters=rows(voters * scale),
        threshold=round(-layers.bias.item() * scale),
    )
    return Fitted(context, float(scale))
