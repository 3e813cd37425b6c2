"""GenTL producers: finding them, and holding one of their cameras through harvesters."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from genicam import genapi, gentl

from fieldseg.cameras.driver import CameraInfo
from fieldseg.cameras.protocol import CameraError
from fieldseg.errors import InputError

with warnings.catch_warnings():  # importing it would switch on every warning in the process
    from harvesters.core import Callback as Callback
    from harvesters.core import Harvester, ImageAcquirer, ParameterKey, ParameterSet

PATH_VARIABLE = "GENICAM_GENTL64_PATH"
DISCOVERY_MS = 500
BUFFERS = 6

DRIVER_ERRORS = (gentl.GenericException, genapi.GenericException)

log = logging.getLogger(__name__)
# harvesters prints a traceback for each error that it then raises.
logging.getLogger("harvesters.core").setLevel(logging.CRITICAL)


def find_producers(configured: Sequence[Path]) -> list[Path]:
    """The `.cti` files among the configured paths or, with none, in `GENICAM_GENTL64_PATH`."""
    for path in configured:
        if not os.access(path, os.R_OK):
            raise InputError(f"{path}: this GenTL producer is missing or unreadable")
    listed = filter(None, os.environ.get(PATH_VARIABLE, "").split(os.pathsep))
    places = list(configured or map(Path, listed))
    files = [
        file.resolve()
        for place in places
        if os.access(place, os.R_OK)
        for file in (sorted(place.glob("*.cti")) if place.is_dir() else [place])
    ]
    if not files:
        where = f" in {', '.join(map(str, places))}" if places else ""
        raise InputError(
            f"no GenTL producer (.cti file){where}; install the camera maker's SDK, "
            f"then set camera.producers or {PATH_VARIABLE}"
        )
    return list(dict.fromkeys(files))


def cause(error: Exception) -> str:
    """A driver's message without the C++ source position that follows it."""
    return str(error).partition(" : ")[0].removeprefix("GenTL exception: ").strip()


@contextmanager
def camera_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except DRIVER_ERRORS as error:
        raise CameraError(f"{doing}: {cause(error)}") from None


class Producers:
    """The loaded producers, and the cameras that they see."""

    def __init__(self, configured: Sequence[Path]) -> None:
        self._harvester = harvester = Harvester()
        try:
            self._load(find_producers(configured))
            harvester.timeout_for_update = DISCOVERY_MS
            with camera_errors("cannot look for cameras"):
                harvester.update()
            # harvesters gives up at the first producer that fails, and only notes that it did.
            if not harvester.has_revised_device_info_list and not harvester.device_info_list:
                raise CameraError(
                    "a GenTL producer failed while looking for cameras; "
                    "name only your camera's in camera.producers"
                )
        except BaseException:
            self.close()
            raise
        # Two producers may see one camera. The first that is listed serves it.
        self._places: dict[str, int] = {}
        self.cameras: list[CameraInfo] = []
        for place, device in enumerate(harvester.device_info_list):
            facts = device.property_dict
            serial = facts["serial_number"] or facts["id_"]
            if self._places.setdefault(serial, place) == place:
                self.cameras.append(CameraInfo(serial, facts["model"] or "unknown model"))

    def _load(self, files: list[Path]) -> None:
        failures = []
        for file in files:
            try:
                self._harvester.add_file(str(file), check_validity=True)
            except OSError as error:
                reason = str(error).removeprefix(f"{file}: ")
                failures.append(f"{file}: cannot load this GenTL producer: {reason}")
        if len(failures) == len(files):
            raise InputError(failures[0])
        for failure in failures:
            log.warning(failure)

    def connect(self, camera: CameraInfo) -> ImageAcquirer:
        options = {
            # A wait inside the producer holds the GIL, so the driver polls instead.
            ParameterKey.TIMEOUT_PERIOD_ON_UPDATE_EVENT_DATA_CALL: 0,
            ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False,
            ParameterKey.NUM_BUFFERS_FOR_FETCH_CALL: BUFFERS,
        }
        interrupt = signal.getsignal(signal.SIGINT)
        try:
            with camera_errors(f"cannot open camera {camera}, which may be in use"):
                place = self._places[camera.serial]
                return self._harvester.create(place, config=ParameterSet(options))
        finally:
            # On the main thread harvesters takes Ctrl-C for itself.
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, interrupt)

    def disconnect(self) -> None:
        """Let go of the camera. After an unplug any step may raise, and the rest must still run."""
        while self._harvester.image_acquirers:
            acquirer = self._harvester.image_acquirers.pop()
            device = acquirer.device
            with suppress(Exception):
                acquirer.stop()
            for stream in acquirer.data_streams:
                with suppress(Exception):
                    stream.stop_acquisition(gentl.ACQ_STOP_FLAGS_LIST.ACQ_STOP_FLAGS_KILL)
            # genicam holds each chunk adapter, and its whole node map, until this has run.
            with suppress(Exception):
                acquirer._chunk_adapter._finalizer()
            # Unlike destroy(), leaving the block also drops the reference that harvesters keeps.
            with suppress(Exception), acquirer:
                pass
            with suppress(Exception):
                device.close()

    def close(self) -> None:
        self.disconnect()
        with suppress(Exception):
            self._harvester.reset()
