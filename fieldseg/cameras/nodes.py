"""A GenICam camera's settings, which it calls nodes: writing ours and reading them back."""

from contextlib import suppress
from typing import Any

from genicam import genapi
from harvesters.util.pfnc import dict_by_ints

from fieldseg.cameras.gentl import DRIVER_ERRORS, camera_errors, cause
from fieldseg.cameras.settings import CameraSettings, Region
from fieldseg.errors import InputError
from fieldseg.frame import PIXEL_FORMATS

# The standard name comes first, and then what older cameras call it.
EXPOSURE = ("ExposureTime", "ExposureTimeAbs")
GAIN = ("Gain", "GainAbs")
FRAME_RATE = ("AcquisitionFrameRate", "AcquisitionFrameRateAbs")
RESULTING_RATE = ("AcquisitionResultingFrameRate", "ResultingFrameRate", "ResultingFrameRateAbs")
BALANCE = ("BalanceRatio", "BalanceRatioAbs")
REGION = {"x": "OffsetX", "y": "OffsetY", "width": "Width", "height": "Height"}

_NOT_SETTINGS = (genapi.ICategory, genapi.IRegister, genapi.IPort)


def unpacked(pixel_format: str) -> str:
    """The format that this one is once unpacked."""
    return pixel_format.removesuffix("Packed").removesuffix("p")


class Nodes:
    """A node map, in which any node may be absent."""

    def __init__(self, node_map: Any) -> None:
        self._map = node_map

    def find(self, *names: str) -> Any:
        """The first of these nodes that the camera has now, or None."""
        present = (self._map.get_node(name) for name in names if self._map.has_node(name))
        return next(filter(genapi.is_available, present), None)

    def read(self, *names: str) -> Any:
        with suppress(*DRIVER_ERRORS):
            return getattr(self.find(*names), "value", None)

    def write(self, names: str | tuple[str, ...], value: bool | float | str) -> None:
        """Set a node, or run it if it is a command. A refusal is the user's to mend."""
        names = (names,) if isinstance(names, str) else names
        if (node := self.find(*names)) is None or isinstance(node, _NOT_SETTINGS):
            self.check_alive()
            raise InputError(f"cannot set {names[0]}: this camera does not offer it")
        try:
            if isinstance(node, genapi.ICommand):
                if value:
                    node.execute()
            elif genapi.is_writable(node) or node.value != value:
                whole = not isinstance(value, str) and value == int(value)
                node.from_string(str(int(value) if whole else value))
        except DRIVER_ERRORS as error:
            self.check_alive()
            choices = getattr(node, "symbolics", None)
            why = f"use one of {', '.join(choices)}" if choices else cause(error)
            if not genapi.is_writable(node):
                why = "it is read-only"
            raise InputError(f"cannot set {node.node.name} to {value!r}: {why}") from None

    def offer(self, name: str, value: bool | float | str) -> None:
        """Set a node that only some cameras have."""
        if self.find(name) is not None:
            with suppress(InputError):
                self.write(name, value)

    def check_alive(self) -> None:
        """Ask the camera itself, past the cache, so that an unplug shows."""
        with camera_errors("the camera does not answer"):
            if self._map.has_node("Width"):
                self._map.Width.get_value(False, True)

    def pixel_format(self) -> str:
        """The present format by its standard name, whatever the camera calls it."""
        node = self.find("PixelFormat")
        return "" if node is None else dict_by_ints.get(node.get_int_value(), node.value)

    def in_colour(self) -> bool:
        return unpacked(self.pixel_format()) in PIXEL_FORMATS

    def colour_formats(self) -> dict[str, str]:
        """The camera's name for each format that we can use, the cheapest to carry first."""
        node = self.find("PixelFormat")
        codes = {} if node is None else {n: node.get_entry_by_name(n).value for n in node.symbolics}
        by_size = sorted(codes, key=lambda name: codes[name] >> 16 & 0xFF)
        names = {dict_by_ints.get(codes[name], name): name for name in by_size}
        return {ours: theirs for ours, theirs in names.items() if unpacked(ours) in PIXEL_FORMATS}

    def clock_ns(self) -> int | None:
        """The camera's clock now, if it tells."""
        with suppress(*DRIVER_ERRORS):
            latch = self.find("TimestampLatch", "GevTimestampControlLatch")
            value = self.find("TimestampLatchValue", "GevTimestampValue")
            if latch is not None and value is not None:
                latch.execute()
                return value.get_value(False, True) * 10**9 // self.tick_rate()
        return None

    def tick_rate(self) -> int:
        return self.read("GevTimestampTickFrequency") or 10**9


def apply_settings(nodes: Nodes, settings: CameraSettings) -> None:
    """In this order, because format, region and exposure each limit the frame rate."""
    # A process that was killed leaves the camera streaming, with its format locked.
    with suppress(*DRIVER_ERRORS):
        if (stop := nodes.find("AcquisitionStop")) is not None:
            stop.execute()
    nodes.offer("TLParamsLocked", 0)
    nodes.offer("AcquisitionMode", "Continuous")
    _set_format(nodes, settings.pixel_format)
    if settings.region:
        _set_region(nodes, settings.region)
    if settings.trigger:
        _set_trigger(nodes, settings.trigger)
    if settings.exposure_us is not None:
        nodes.offer("ExposureAuto", "Off")
        nodes.offer("ExposureMode", "Timed")
        nodes.write(EXPOSURE, settings.exposure_us)
    if settings.gain_db is not None:
        nodes.offer("GainAuto", "Off")
        nodes.offer("GainSelector", "All")
        nodes.write(GAIN, settings.gain_db)
    if settings.white_balance == "auto":
        nodes.write("BalanceWhiteAuto", "Continuous")
    elif settings.white_balance:
        _set_balance(nodes, *settings.white_balance)
    if settings.fps is not None:
        nodes.offer("AcquisitionFrameRateEnable", True)
        nodes.offer("AcquisitionFrameRateEnabled", True)  # these two on older FLIR cameras
        nodes.offer("AcquisitionFrameRateAuto", "Off")
        nodes.write(FRAME_RATE, settings.fps)
    for name, value in settings.nodes.items():
        nodes.write(name, value)
    # After an odd offset some cameras rename the Bayer pattern and others do not, so avoid one.
    if nodes.pixel_format().startswith("Bayer"):
        for name in ("OffsetX", "OffsetY"):
            if (offset := nodes.read(name) or 0) % 2:
                nodes.write(name, offset - 1)


def read_settings(nodes: Nodes, settings: CameraSettings) -> dict[str, Any]:
    triggered = nodes.read("TriggerMode") == "On"
    report = {
        "pixel_format": nodes.pixel_format(),
        "region": {key: nodes.read(name) or 0 for key, name in REGION.items()},
        "fps": nodes.read(*RESULTING_RATE, *FRAME_RATE),
        "exposure_us": nodes.read(*EXPOSURE),
        "gain_db": nodes.read(*GAIN),
        "trigger": (nodes.read("TriggerSource") or "on") if triggered else "off",
        "white_balance": _read_balance(nodes),
        "nodes": {name: nodes.read(name) for name in settings.nodes} or None,
    }
    return {name: value for name, value in report.items() if value is not None}


def _set_format(nodes: Nodes, wanted: str | None) -> None:
    if wanted is None and nodes.in_colour():
        return
    if not (usable := nodes.colour_formats()):
        raise InputError("the camera offers no RGB or Bayer format; fieldseg needs colour")
    theirs = next(iter(usable.values())) if wanted is None else usable.get(wanted, wanted)
    if theirs not in usable.values():
        raise InputError(f"cannot use pixel format {wanted!r}; use one of {', '.join(usable)}")
    nodes.write("PixelFormat", theirs)


def _set_region(nodes: Nodes, region: Region) -> None:
    nodes.offer("OffsetX", 0)  # the old offset limits the new size
    nodes.offer("OffsetY", 0)
    for key in ("width", "height", "x", "y"):
        if value := getattr(region, key):
            nodes.write(REGION[key], value)


def _set_trigger(nodes: Nodes, trigger: str) -> None:
    nodes.offer("TriggerSelector", "FrameStart")
    if trigger.lower() != "off":
        nodes.offer("TriggerMode", "Off")  # some cameras change the source only then
        nodes.write("TriggerSource", trigger)
        nodes.write("TriggerMode", "On")
    elif nodes.read("TriggerMode") == "On":
        nodes.write("TriggerMode", "Off")


def _set_balance(nodes: Nodes, red: float, green: float, blue: float) -> None:
    nodes.offer("BalanceWhiteAuto", "Off")
    ratios = {"Red": red, "Green": green, "Blue": blue}
    if "Green" not in getattr(nodes.find("BalanceRatioSelector"), "symbolics", ()):
        ratios = {"Red": red / green, "Blue": blue / green}
    for colour, ratio in ratios.items():
        nodes.write("BalanceRatioSelector", colour)
        nodes.write(BALANCE, ratio)


def _read_balance(nodes: Nodes) -> str | list[float] | None:
    if nodes.read("BalanceWhiteAuto") == "Continuous":
        return "auto"
    if nodes.read(*BALANCE) is None:
        return None
    ratios = []
    for colour in ("Red", "Green", "Blue"):
        nodes.offer("BalanceRatioSelector", colour)
        ratios.append(nodes.read(*BALANCE) if nodes.read("BalanceRatioSelector") == colour else 1.0)
    return ratios
