"""Masks with known crop rows, made from the simulator."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from fieldseg.consumers.calibration.geometry import from_mounting
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings
from fieldseg.wire import Mask


class Scene(NamedTuple):
    plants: np.ndarray
    centre: np.ndarray
    """The true centre row's x on each line of the picture's bottom third."""
    spacing: np.ndarray


def as_mask(plants: np.ndarray, frame_id: int = 0, fps: float = 165) -> Mask:
    height, width = plants.shape
    bits, time_ns = np.packbits(plants, axis=1).tobytes(), round(frame_id / fps * 1e9)
    return Mask(frame_id, time_ns, time_ns, width, height, bits, int(plants.sum()))


def drive(settings: FieldSettings, frames: int, step_mm: float) -> Iterator[tuple[Mask, float]]:
    """True masks from above, each with the middle row's true offset."""
    field = Field(settings)
    for frame in range(frames):
        position = frame * step_mm
        yield as_mask(field.mask(position), frame), field.ground.row_offset_mm(position)


def forward_view(seed: int, width: int = 320, height: int = 240, **changes: float) -> Scene:
    """A tilted camera over a random field: curved, gappy, weedy, or grown nearly shut."""
    rng = np.random.default_rng(seed)
    spacing, size = rng.uniform(250, 600), rng.uniform(0.15, 0.7)
    size = min(size * spacing, 250)
    settings = {
        "row_spacing_mm": spacing,
        "crop_size_mm": size,
        "crop_spacing_mm": size * rng.uniform(0.3, 1.5),
        "emergence": rng.uniform(0.6, 1),
        "weeds_per_m2": rng.choice([5, 40, 150]),
    }
    field = Field(
        FieldSettings(
            seed=seed, width=1000, height=1200, mm_per_pixel=5, row_sway_mm=0, **settings | changes
        )
    )
    camera = from_mounting(width, height, rng.uniform(1000, 1700), width, rng.uniform(35, 62))
    offset, slope, bend = rng.uniform(-1, 1, 3) * (spacing / 2, 0.15, 3e-5)
    grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
    x, y = np.moveaxis(camera.to_ground(grid), -1, 0)
    across = x - offset - slope * (y - 1500) - bend * (y - 1500) ** 2
    across -= rng.uniform(0, 40) * np.sin(y / rng.uniform(500, 1200) + rng.uniform(0, 7))
    source = np.dstack([across / 5 + 499.5, 1200 - y / 5]).astype(np.float32)
    flat = field.mask(0).view(np.uint8)
    # The simulator's ground is finite, so far corners repeat it.
    period = spacing / 5 * (5000 // spacing - 1)
    source[..., 0] = (source[..., 0] - 499.5 + period / 2) % period + 499.5 - period / 2
    plants = cv2.remap(flat, source, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP)
    near = across[height - height // 3 :]
    mm_per_pixel = near[:, 1] - near[:, 0]
    return Scene(plants.view(bool), -near[:, 0] / mm_per_pixel, spacing / mm_per_pixel)


def blotched(plants: np.ndarray, seed: int) -> np.ndarray:
    """What a model makes of greenish soil or pale plants: blotches, worse far off or to a side."""
    rng = np.random.default_rng(seed)

    def noise(blur: float) -> np.ndarray:
        field = cv2.GaussianBlur(rng.standard_normal(plants.shape, np.float32), (0, 0), blur)
        return field / field.std()

    far = np.linspace(1, 0, len(plants))[:, None]
    green = cv2.GaussianBlur(plants.astype(np.float32), (0, 0), 2.5) * rng.uniform(1.5, 4)
    return green + noise(2.5) + 0.7 * noise(25) + far * rng.uniform(0, 3) > rng.uniform(-0.5, 4)


def miss(rows: list, scene: Scene) -> float:
    """The mean distance from the true centre row to the nearest of `rows`, in spacings."""
    misses = np.abs(_near_x(rows, scene) - scene.centre) / scene.spacing
    return misses.mean(axis=1).min(initial=np.inf)


def false_rows(rows: list, scene: Scene) -> int:
    """How many of `rows` cross the bottom third where no true row is. `miss` forgives those."""
    x = _near_x(rows, scene)
    teeth = ((x - scene.centre) / scene.spacing)[((x >= 0) & (x < scene.plants.shape[1])).all(1)]
    return int((np.abs(teeth - np.rint(teeth.mean(1, keepdims=True))).mean(1) > 0.25).sum())


def _near_x(rows: list, scene: Scene) -> np.ndarray:
    lines = np.arange(len(scene.plants))[-len(scene.centre) :]
    return np.reshape([np.interp(lines, *np.array(row).T[::-1]) for row in rows], (-1, len(lines)))
