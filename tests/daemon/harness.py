"""A small simulated daemon, in its own process or in this one."""

from contextlib import contextmanager
from pathlib import Path

from fieldseg import Segmenter
from fieldseg.cameras.settings import CameraSettings
from fieldseg.cameras.simulated import SimulatedCamera
from fieldseg.monitor import Status, side_endpoint
from fieldseg.simulation.settings import FieldSettings
from fieldseg.sockets import Inlet
from tests.support import running

SMALL = "[camera]\nfps = 100\n[simulation]\nwidth = 322\nheight = 200\nmm_per_pixel = 2\n"


@contextmanager
def daemon(folder, endpoint, *options, settings=SMALL, model="exg", **popen):
    """Its log goes to `folder / "log"`."""
    (folder / "config.toml").write_text(f'model = "{model}"\n{settings}')
    arguments = "run", "--config", folder / "config.toml", "--endpoint", endpoint, *options
    with (folder / "log").open("a") as log, running(*arguments, stderr=log, **popen) as process:
        yield process
    assert "Traceback" not in (folder / "log").read_text()


def expected_mask(frame_id):
    """What the `SMALL` daemon must publish for a frame."""
    field = FieldSettings(width=322, height=200, mm_per_pixel=2)
    camera = SimulatedCamera(CameraSettings(fps=100), field)
    raw = camera.field.pixels(camera.position_mm(frame_id), "BayerRG8", frame_id)
    return Segmenter("exg")(raw, "BayerRG8")


def status_of(endpoint):
    with Inlet(side_endpoint(endpoint, "status")) as inlet:
        return Status.decode(inlet.read(60))


def resident_mb(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6
