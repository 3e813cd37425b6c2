"""XIMEA cameras, through xiAPI."""

import ctypes
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from pydantic import JsonValue

from fieldseg.cameras.clock import Stamper
from fieldseg.cameras.driver import CameraInfo, choose, copy_pixels, warn_of_adjustments
from fieldseg.cameras.protocol import CameraError
from fieldseg.cameras.settings import CameraSettings
from fieldseg.errors import InputError
from fieldseg.frame import PIXEL_FORMATS, Frame, Gains

_TIMEOUT = 10
_REFUSALS = {11, 12, 26, *range(100, 122), 205}  # the statuses that blame a value, not the link
_COLOUR_MODES = {"BGR8": "XI_RGB24", "BGRa8": "XI_RGB32"}
_REGION = {"x": "offsetX", "y": "offsetY", "width": "width", "height": "height"}
_BALANCE = ("wb_kr", "wb_kg", "wb_kb")


def load_xiapi() -> Any:
    """XIMEA's wrapper, which is `xiapipy` from PyPI and `ximea` from their installer."""
    package = next(filter(find_spec, ("xiapipy", "ximea")), None)
    if package is None:
        raise InputError(
            "XIMEA cameras need the XIMEA Linux Software Package from ximea.com, "
            "and the 'ximea' extra. In the fieldseg folder, run: pip install '.[ximea]'"
        )
    try:
        return import_module(f"{package}.xiapi")
    except OSError as error:
        raise InputError(
            f"the XIMEA SDK is missing ({error}); "
            "install the XIMEA Linux Software Package from ximea.com"
        ) from None


def list_cameras(settings: CameraSettings) -> list[CameraInfo]:
    """The cameras that xiAPI sees. None is opened."""
    xiapi = load_xiapi()
    with _camera_errors(xiapi, "cannot look for cameras"):
        with suppress(xiapi.Xi_error):  # or it prints each timeout
            xiapi.Camera().set_param("debug_level", "XI_DL_ERROR")
        devices = map(xiapi.Camera, range(xiapi.Camera().get_number_devices()))
        return [
            CameraInfo(
                device.get_device_info_string("device_sn").decode(),
                device.get_device_info_string("device_name").decode(),
            )
            for device in devices
        ]


@contextmanager
def _camera_errors(xiapi: Any, doing: str) -> Iterator[None]:
    try:
        yield
    except xiapi.Xi_error as error:
        raise CameraError(f"{doing}: {error.descr} (xiAPI status {error.status})") from None


class XimeaCamera:
    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._serial = settings.serial
        self._xiapi = load_xiapi()
        self._device: Any = None

    def open(self) -> dict[str, JsonValue]:
        self.close()
        # XIMEA's model names tell colour from mono: MC023CG and MC023MG.
        found = list_cameras(self._settings)
        camera = choose(found, self._serial, lambda it: bool(re.match(r"[A-Z]+\d+C", it.model)))
        self._serial = camera.serial
        with _camera_errors(self._xiapi, f"cannot open camera {camera}"):
            device = self._xiapi.Camera()
            device.open_device_by_SN(camera.serial)
            self._device = device
            try:
                self._apply(self._settings)
                self._layout = PIXEL_FORMATS[self._pixel_format()]
            except InputError as error:
                raise InputError(f"camera {camera}: {error}") from None
            report = camera._asdict() | self._report()
            warn_of_adjustments(self._settings, report)
            gains = Gains(*self._settings.gains)
            self._stamper = Stamper(gains, report.get("exposure_us"), self._clock_ns)
            self._image = self._xiapi.Image()
            device.start_acquisition()
        return report

    def grab(self, timeout: float) -> Frame | None:
        if self._device is None:
            raise CameraError("the camera is not open")
        self._stamper.keep_time()
        image = self._image
        with _camera_errors(self._xiapi, "lost the camera"):
            try:
                self._device.get_image(image, max(round(timeout * 1000), 1))
            except self._xiapi.Xi_error as error:
                if error.status != _TIMEOUT:
                    raise
                # Unplugged and waiting for a trigger look the same until the camera is asked.
                if self._read("isexist") is False:
                    raise CameraError("lost the camera: it is unplugged") from None
                return None
        arrived_ns = time.monotonic_ns()
        row_bytes = image.width * image.get_bytes_per_pixel() + image.padding_x
        ring = (ctypes.c_ubyte * (row_bytes * image.height)).from_address(image.bp)
        memory = np.frombuffer(ring, np.uint8)
        pixels = copy_pixels(memory, self._layout, image.height, image.width, image.padding_x)
        stamp_ns = image.tsSec * 10**9 + image.tsUSec * 1000
        return self._stamper.frame(
            pixels, self._layout.name, image.acq_nframe, stamp_ns, arrived_ns
        )

    def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            with suppress(self._xiapi.Xi_error):
                device.stop_acquisition()
            with suppress(self._xiapi.Xi_error):
                device.close_device()

    def _apply(self, settings: CameraSettings) -> None:
        """In this order, because a format resets the region, and all three limit the frame rate."""
        self._write("buffer_policy", "XI_BP_UNSAFE")  # no copy but ours
        self._write("recent_frame", True)
        self._set_format(settings.pixel_format or "BayerRG8")
        if region := settings.region:
            self._write("offsetX", 0)
            self._write("offsetY", 0)
            for key in ("width", "height", "x", "y"):
                self._write(_REGION[key], getattr(region, key))
        if settings.trigger:
            self._set_trigger(settings.trigger)
        for name, value in (("exposure", settings.exposure_us), ("gain", settings.gain_db)):
            if value is not None:
                self._write("aeag", False)
                self._write(name, value)
        if balance := settings.white_balance:
            if settings.pixel_format not in _COLOUR_MODES:
                raise InputError("xiAPI does not balance raw frames; use gains, not white_balance")
            self._write("auto_wb", balance == "auto")
            if balance != "auto":
                for name, ratio in zip(_BALANCE, balance, strict=True):
                    self._write(name, ratio)
        if settings.fps is not None:
            try:
                self._write("acq_timing_mode", "XI_ACQ_TIMING_MODE_FRAME_RATE_LIMIT")
            except InputError:  # each camera family has one of the two
                self._write("acq_timing_mode", "XI_ACQ_TIMING_MODE_FRAME_RATE")
            self._write("framerate", settings.fps)
        for name, setting in settings.nodes.items():
            self._write(name, setting)
        # xiAPI names the sensor's pattern, which holds only for a region at even offsets.
        for name in ("offsetX", "offsetY"):
            if (offset := self._read(name) or 0) % 2:
                self._write(name, offset - 1)

    def _set_format(self, name: str) -> None:
        layout = PIXEL_FORMATS.get(name)
        if name in _COLOUR_MODES:
            self._write("imgdataformat", _COLOUR_MODES[name])
        elif layout is None or not layout.bayer:
            known = "BayerRG8, BayerRG10, BayerRG12, BayerRG16, BGR8, BGRa8"
            raise InputError(f"cannot use pixel format {name!r}; use one of {known}")
        else:
            self._write("imgdataformat", "XI_RAW8" if layout.bits == 8 else "XI_RAW16")
            if layout.bits in (10, 12):
                self._write("sensor_bit_depth", f"XI_BPP_{layout.bits}")
                self._write("output_bit_depth", f"XI_BPP_{layout.bits}")
            if layout.bits > 8:
                self._write("image_data_bit_depth", f"XI_BPP_{layout.bits}")

    def _set_trigger(self, trigger: str) -> None:
        if line := re.fullmatch(r"line(\d+)", trigger.lower()):
            self._write("gpi_selector", f"XI_GPI_PORT{line[1]}")
            self._write("gpi_mode", "XI_GPI_TRIGGER")
            self._write("trigger_source", "XI_TRG_EDGE_RISING")
        elif trigger.lower() == "off":
            self._write("trigger_source", "XI_TRG_OFF")
        else:
            raise InputError(f"cannot use trigger {trigger!r}; use 'off' or a line, as in 'Line1'")

    def _pixel_format(self) -> str:
        mode, pattern = self._device.get_param("imgdataformat"), self._device.get_param("cfa")
        if not pattern.startswith("XI_CFA_BAYER_"):
            raise InputError("it has no Bayer colour filter; fieldseg needs a colour camera")
        names = {theirs: ours for ours, theirs in _COLOUR_MODES.items()}
        bayer = "Bayer" + pattern.removeprefix("XI_CFA_BAYER_")[:2]
        names["XI_RAW8"] = f"{bayer}8"
        if mode == "XI_RAW16":
            depth = self._device.get_param("image_data_bit_depth").removeprefix("XI_BPP_")
            names[mode] = bayer + depth if depth != "8" else ""
        if names.get(mode) not in PIXEL_FORMATS:
            raise InputError(f"cannot use its {mode} frames; set pixel_format")
        return names[mode]

    def _report(self) -> dict[str, Any]:
        trigger = self._read("trigger_source") or "XI_TRG_OFF"
        report = {
            "pixel_format": self._layout.name,
            "region": {key: self._read(name) or 0 for key, name in _REGION.items()},
            "fps": self._read("framerate"),
            "exposure_us": self._read("exposure"),
            "gain_db": self._read("gain"),
            "trigger": trigger.removeprefix("XI_TRG_").lower(),
            "nodes": {name: self._read(name) for name in self._settings.nodes} or None,
        }
        if not self._layout.bayer:
            automatic = self._read("auto_wb")
            report["white_balance"] = "auto" if automatic else list(map(self._read, _BALANCE))
        return {name: value for name, value in report.items() if value is not None}

    def _clock_ns(self) -> int | None:
        with suppress(self._xiapi.Xi_error):
            return self._device.get_param("timestamp")
        return None

    def _read(self, name: str) -> Any:
        """A parameter, or None if this model lacks it."""
        try:
            value = self._device.get_param(name)
        except self._xiapi.Xi_error as error:
            if error.status in _REFUSALS:
                return None
            raise
        return value.decode() if isinstance(value, bytes) else value

    def _write(self, name: str, value: bool | float | str) -> None:
        parameter = name.partition(":")[0]
        if parameter not in self._xiapi.VAL_TYPE:
            raise InputError(f"cannot set {name}: xiAPI has no such parameter")
        try:
            return self._device.set_param(name, value)
        except KeyError:
            why = f"use one of {', '.join(self._xiapi.ASSOC_ENUM[parameter])}"
        except TypeError:
            why = f"it takes {self._xiapi.VAL_TYPE[parameter].removeprefix('xiType')} values"
        except self._xiapi.Xi_error as error:
            if error.status not in _REFUSALS:
                raise
            why = error.descr
        raise InputError(f"cannot set {name} to {value!r}: {why}")
