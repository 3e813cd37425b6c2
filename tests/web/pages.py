"""Serving the pages, asking them things, and scripting strokes."""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

import cv2
import numpy as np

from fieldseg.images.write import write_picture
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings
from fieldseg.training.datasets.strokes import Stroke
from tests.support import running

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


class Served(NamedTuple):
    process: subprocess.Popen
    link: str

    def ask(self, path, body=None, **headers):
        """The response, read. With a `body` it is a POST."""
        connection = HTTPConnection(urlsplit(self.link).netloc, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def json(self, path):
        return json.loads(self.ask(path).body)


@contextmanager
def served(*arguments, port=0, **options):
    with tempfile.TemporaryFile("w+") as log:
        pipes = {"stdout": subprocess.PIPE, "stderr": log}
        with running(*arguments, "--port", port, **pipes, **options) as process:
            line = process.stdout.readline()
            assert line, (log.seek(0), log.read())
            yield Served(process, line.split()[1])
        log.seek(0)
        assert "Traceback" not in (text := log.read()), text


def simulated_pictures(folder, count, width=320, height=240, mm_per_pixel=1.5):
    """Write `0.png` and so on, and return their true masks."""
    field = Field(FieldSettings(width=width, height=height, mm_per_pixel=mm_per_pixel))
    for index in range(count):
        write_picture(folder / f"{index}.png", field.pixels(1000 * index))
    return [field.mask(1000 * index) for index in range(count)]


def short_stroke(truth, label, rng, radius=3, length=30):
    """From a random place of that class in a random direction, until it nears the class's edge."""
    region = (truth == (label == "plant")).view(np.uint8)
    room = cv2.erode(region, np.ones((2 * radius + 1,) * 2), borderValue=0)
    start, angle = rng.choice(np.argwhere(room))[::-1], rng.uniform(0, 2 * np.pi)
    end = start
    for step in range(length):
        x, y = (start + step * np.array([np.cos(angle), np.sin(angle)])).round().astype(int)
        if not room[y, x]:
            break
        end = np.array([x, y])
    return Stroke(label=label, radius=radius, points=[start.tolist(), end.tolist()])
