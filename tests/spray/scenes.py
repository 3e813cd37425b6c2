"""Square plants on flat ground, seen from above at 2 mm a pixel, and a drive over them."""

import numpy as np

from fieldseg.consumers.spray.bench import Bench
from fieldseg.consumers.spray.coverage import wetted
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.wire import Mask

WIDTH, HEIGHT, SCALE = 200, 200, 2.0
FPS, LATENCY = 100, 0.005


def as_mask(plants, time=0.0, frame_id=0, **fields):
    height, width = plants.shape
    bits = np.packbits(plants, axis=1).tobytes()
    return Mask(frame_id, round(time * 1e9), 0, width, height, bits, int(plants.sum()), **fields)


def picture(boxes, position):
    """`boxes` are left, right, near and far in mm."""
    x = (np.arange(WIDTH) - (WIDTH - 1) / 2) * SCALE
    y = position - (np.arange(HEIGHT)[:, None] - (HEIGHT - 1) / 2) * SCALE
    plants = np.zeros((HEIGHT, WIDTH), bool)
    for left, right, near, far in boxes:
        plants |= (left < x) & (x < right) & (near < y) & (y < far)
    return plants


def config(**tables):
    """Four nozzles of 100 mm, 500 mm back, with margins of 10 mm."""
    usual = {
        "view_width_mm": WIDTH * SCALE,
        "nozzles": [{"x_mm": x, "width_mm": 100, "behind_mm": 500} for x in (-150, -50, 50, 150)],
        "targets": {"margin_mm": 10, "margin_ms": 0, "side_margin_mm": 0},
    }
    return SprayConfig.model_validate(usual | tables)


class Drive(Bench):
    """`position(t)` is the truth. A receiver, if the config has one, reports it 100 ms late."""

    def __init__(self, boxes, position=lambda t: 1000 * t, **tables):
        self.config, self.boxes, self.position = config(**tables), boxes, position
        self.frame_id = 0
        super().__init__(self.config)

    def until(self, time, masks=True, readings=True, **fields):
        while (captured := self.frame_id / FPS) < time:
            if readings and self.config.speed.port and self.frame_id % 10 == 0:
                step = self.position(captured - 0.099) - self.position(captured - 0.101)
                self.hear(float(step / 2), captured)
            if masks:
                plants = picture(self.boxes, self.position(captured))
                self.see(as_mask(plants, captured, self.frame_id, **fields), captured + LATENCY)
            self.run_until(captured + LATENCY)
            self.frame_id += 1
        return self

    def wet(self):
        self.finish()
        return wetted(self.config, [np.reshape(t, (-1, 2)) for t in self.times], self.position)

    def of_kind(self, kind):
        return [event for event in self.events if isinstance(event, kind)]
