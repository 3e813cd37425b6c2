"""Cameras without hardware: the two GenTL simulators, and C stand-ins that a test can break."""

import ctypes
import mmap
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from enum import IntEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from fieldseg import Subscriber
from fieldseg.frame import find_format
from tests.support import eventually, free_endpoint, running

VIKY = Path(find_spec("genicam").origin).with_name("viky.cti")
TLSIMU = Path(sys.prefix, "tlsimu/genicam/TLSimu.cti")
TLSIMU_COLOUR = "SN_InterfaceA_1"
needs_tlsimu = pytest.mark.skipif(not TLSIMU.exists(), reason="needs TLSimu.cti, on x86-64 only")

# Red, plant, blue and soil. Swapping any two channels changes them.
COLOURS = np.array([(200, 40, 20), (60, 140, 40), (20, 60, 220), (130, 100, 70)], np.uint8)
SCENE = np.tile(COLOURS.repeat(16, axis=0), (24, 1, 1))


class Fault(IntEnum):
    HEALTHY, UNPLUGGED, SILENT, INCOMPLETE, VANISHED, CANNOT_SEARCH = range(6)


class Control(ctypes.Structure):
    """The `struct rig` of rig.h."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("fault", "format", "width", "height", "padding")),
        *((name, ctypes.c_int64) for name in ("size", "first_number", "open_devices")),
        ("picture", ctypes.c_uint8 * (1 << 16)),
    )

    def show(self, rows, width, code, padding=0):
        """Send these rows from now on, each followed by `padding` bytes of white."""
        data = rows.reshape(len(rows), -1).view(np.uint8)
        data = np.pad(data, ((0, 0), (0, padding)), constant_values=255)
        self.picture[: data.size] = data.tobytes()
        self.format, self.width, self.height = code, width, len(rows)
        self.padding, self.size = padding, data.size


class Rig:
    """Builds the stand-ins, and steers them in this process and its children."""

    def __init__(self):
        if not shutil.which("cc"):
            pytest.skip("needs a C compiler")
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        with (self.folder / "control").open("w+b") as file:
            file.truncate(ctypes.sizeof(Control))
            self.control = Control.from_buffer(mmap.mmap(file.fileno(), 0))
            os.environ["CAMERA_RIG"] = file.name
        link = f"-L{VIKY.parent}", f"-l:{VIKY.name}", f"-Wl,-rpath,{VIKY.parent}"
        self.producer = self._build("producer.c", "rig.cti", "-Wl,--no-as-needed", *link, "-ldl")
        self.m3api = self._build("m3api.c", "m3api.so", "-Wl,-soname,/usr/lib/libm3api.so.2")

    def _build(self, source, name, *options):
        library = self.folder / name
        source = Path(__file__).with_name(source)
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, *options], check=True)
        return library

    def environment(self):
        """For a child process that is to see both stand-ins."""
        paths = {"GENICAM_GENTL64_PATH": str(self.folder), "LD_PRELOAD": str(self.m3api)}
        return os.environ | paths


@cache
def _shared_rig():
    return Rig()


def fresh_rig():
    """A loaded library stays loaded, so there is one rig for each process."""
    rig = _shared_rig()
    ctypes.memset(ctypes.byref(rig.control), 0, ctypes.sizeof(Control))
    return rig


@contextmanager
def opened(camera):
    """Yield what the camera reports, and close it whatever happens."""
    with closing(camera):
        yield camera.open()


def next_frame(camera):
    return eventually(lambda: camera.grab(0.05))


def sensor_view(pixel_format):
    """The scene on a Bayer sensor, made without the code under test, with low bits that vary."""
    bits = find_format(pixel_format).bits
    cell = {"RG": (0, 1, 1, 2), "GR": (1, 0, 2, 1), "GB": (1, 2, 0, 1), "BG": (2, 1, 1, 0)}
    y, x = np.indices(SCENE.shape[:2])
    raw = SCENE[y, x, np.array(cell[pixel_format[5:7]])[y % 2 * 2 + x % 2]]
    if bits == 8:
        return raw
    fine = np.random.default_rng(0).integers(0, 1 << bits - 8, raw.shape, np.uint16)
    return raw.astype(np.uint16) << bits - 8 | fine


@contextmanager
def daemon_on(config, folder, **options):
    """Yield the running daemon and a subscriber to it."""
    path, endpoint = Path(folder, "camera.toml"), free_endpoint()
    path.write_text(config)
    with (
        running("run", "--config", path, "--endpoint", endpoint, **options) as daemon,
        Subscriber(endpoint) as masks,
    ):
        yield daemon, masks


def valid_mask(masks):
    return eventually(lambda: (mask := masks.receive(60)).valid and mask)


def break_and_mend(rig, masks, fault, outage_s=0):
    """Returns the masks sent while the camera was broken, and the seconds that recovery took."""
    valid_mask(masks)
    rig.control.fault = fault
    eventually(lambda: not masks.receive(30).valid)
    meanwhile, until = [], time.monotonic() + outage_s
    while len(meanwhile) < 2 or time.monotonic() < until:
        meanwhile.append(masks.receive(30))
    rig.control.fault, mended = Fault.HEALTHY, time.monotonic()
    valid_mask(masks)
    return meanwhile, time.monotonic() - mended
