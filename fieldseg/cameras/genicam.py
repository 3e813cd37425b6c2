"""Any GenICam camera, through harvesters and its maker's GenTL producer."""

import gc
import time
from contextlib import closing, suppress
from typing import Any

import numpy as np
from genicam.gentl import PAYLOADTYPE_INFO_IDS, GenericException
from harvesters.util.pfnc import Dictionary, dict_by_ints, dict_by_names
from pydantic import JsonValue

from fieldseg.cameras.clock import Stamper
from fieldseg.cameras.driver import CameraInfo, choose, copy_pixels, rows_of, warn_of_adjustments
from fieldseg.cameras.gentl import Callback, Producers, camera_errors
from fieldseg.cameras.nodes import Nodes, apply_settings, read_settings, unpacked
from fieldseg.cameras.protocol import CameraError, IncompleteFrameError
from fieldseg.cameras.settings import CameraSettings
from fieldseg.errors import InputError
from fieldseg.frame import PIXEL_FORMATS, Frame, Gains

POLL_S = 0.0004
ROLL_CALL_S = 1.0
_ONE_LOOK_S = 1e-5  # to harvesters, 0 means for ever
_PICTURES = (PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_IMAGE, PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_CHUNK_DATA)


def list_cameras(settings: CameraSettings) -> list[CameraInfo]:
    """The cameras that the producers see. None is opened."""
    with closing(Producers(settings.producers)) as producers:
        return producers.cameras


class GenICamCamera:
    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._serial = settings.serial
        self._producers: Producers | None = None
        self._stream: _Stream | None = None

    def open(self) -> dict[str, JsonValue]:
        self.close()
        self._producers = producers = Producers(self._settings.producers)

        def in_colour(camera: CameraInfo) -> bool:
            try:
                return Nodes(producers.connect(camera).remote_device.node_map).in_colour()
            finally:
                producers.disconnect()

        with camera_errors("cannot start the camera"):
            camera = choose(producers.cameras, self._serial, in_colour)
            self._serial = camera.serial
            acquirer = producers.connect(camera)
            nodes = Nodes(acquirer.remote_device.node_map)
            try:
                apply_settings(nodes, self._settings)
            except InputError as error:
                raise InputError(f"camera {camera}: {error}") from None
            report = camera._asdict() | read_settings(nodes, self._settings)
            warn_of_adjustments(self._settings, report)
            gains = Gains(*self._settings.gains)
            stamper = Stamper(gains, report.get("exposure_us"), nodes.clock_ns)
            self._stream = _Stream(acquirer, nodes, stamper)
        return report

    def grab(self, timeout: float) -> Frame | None:
        if self._stream is None:
            raise CameraError("the camera is not open")
        with camera_errors("lost the camera"):
            return self._stream.grab(timeout)

    def close(self) -> None:
        if self._producers:
            self._producers.close()
            self._producers = self._stream = None
            gc.collect()  # harvesters' objects refer to each other, and hold whole frames


class _Stream(Callback):
    """The frames of one running acquisition."""

    def __init__(self, acquirer: Any, nodes: Nodes, stamper: Stamper) -> None:
        self._acquirer = acquirer
        self._nodes = nodes
        self._stamper = stamper
        self._damaged = 0
        self._heard = time.monotonic()
        self._tick_rate = _info(acquirer.device, "timestamp_frequency") or nodes.tick_rate()
        # What stands in for facts that a producer leaves out of its buffers.
        self._size = nodes.read("Height"), nodes.read("Width")
        self._format = nodes.pixel_format()
        if (stream_nodes := acquirer.data_streams[0].node_map) is not None:
            Nodes(stream_nodes).offer("StreamBufferHandlingMode", "NewestOnly")
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, self)
        acquirer.start()

    def emit(self, context: object = None) -> None:
        """How harvesters tells an incomplete buffer from none at all."""
        self._damaged += 1

    def grab(self, timeout: float) -> Frame | None:
        self._stamper.keep_time()
        deadline = time.monotonic() + timeout
        while (buffer := self._newest()) is None:
            now = time.monotonic()
            if now - self._heard > ROLL_CALL_S:
                # Unplugged and waiting for a trigger look the same until the camera is asked.
                self._nodes.check_alive()
                self._heard = now
            if now >= deadline:
                return None
            time.sleep(POLL_S)
        arrived_ns = time.monotonic_ns()
        self._heard = arrived_ns / 1e9
        try:
            pixels, pixel_format = self._picture(buffer)
            number, stamp_ns = _info(buffer, "frame_id"), _info(buffer, "timestamp_ns")
            stamp_ns = stamp_ns or _info(buffer, "timestamp") * 10**9 // self._tick_rate
        finally:
            buffer.parent.queue_buffer(buffer)
        return self._stamper.frame(pixels, pixel_format, number, stamp_ns, arrived_ns)

    def _newest(self) -> Any:
        """Empty the queue, since not every producer can keep only its newest frame."""
        capacity, self._damaged = self._acquirer.num_buffers, 0
        whole: list[Any] = []
        for looks in range(1, capacity + 1):
            # If it is preempted, harvesters times out without having looked.
            if buffer := self._fetch() or (whole and self._fetch()):
                whole.append(buffer)
            if len(whole) + self._damaged < looks:
                break
        # A full queue stopped taking frames some time ago, so even its newest is old.
        newest = whole.pop() if whole and len(whole) + self._damaged < capacity else None
        for buffer in whole:
            buffer.parent.queue_buffer(buffer)
        if self._damaged and newest is None:
            raise IncompleteFrameError("a frame arrived incomplete; check cable and bandwidth")
        return newest

    def _fetch(self) -> Any:
        fetched = self._acquirer.try_fetch(timeout=_ONE_LOOK_S, is_raw=True)
        first, *other_streams = fetched if isinstance(fetched, list) else [fetched]
        for buffer in filter(None, other_streams):
            buffer.parent.queue_buffer(buffer)
        return first

    def _picture(self, buffer: Any) -> tuple[np.ndarray, str]:
        """Read by the buffer's own account: some producers accept a format and send another."""
        sent = dict_by_ints.get(_info(buffer, "pixel_format"), self._format)
        layout = PIXEL_FORMATS.get(unpacked(sent))
        if layout is None:
            raise InputError(f"camera: it sends {sent} frames; fieldseg needs RGB or Bayer")
        payload = _info(buffer, "payload_type") or _PICTURES[0]
        if payload not in _PICTURES and payload < PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_CUSTOM_ID:
            raise InputError("camera: switch off its compressed, multi-part or GenDC streaming")
        height = _info(buffer, "height") or self._size[0]
        width = _info(buffer, "width") or self._size[1]
        filled = slice(_info(buffer, "image_offset"), _info(buffer, "size_filled") or None)
        memory = np.frombuffer(buffer.raw_buffer, np.uint8)[filled]
        padding = _info(buffer, "padding_x")
        if sent == layout.name:
            return copy_pixels(memory, layout, height, width, padding), sent
        bits = dict_by_names[sent] >> 16 & 0xFF
        if width * bits % 8:
            raise InputError(f"camera: {sent} needs a width that is a multiple of 4, not {width}")
        packed = rows_of(memory, height, width * bits // 8, padding).ravel()
        return Dictionary.get_proxy(sent).expand(packed).reshape(height, width), layout.name


def _info(module: Any, name: str) -> int:
    """A fact that GenTL leaves optional, or 0."""
    with suppress(GenericException):
        return getattr(module, name)
    return 0
