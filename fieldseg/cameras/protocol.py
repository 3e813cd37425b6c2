"""What the daemon needs from a camera."""

from typing import Protocol

from pydantic import JsonValue

from fieldseg.errors import FieldsegError
from fieldseg.frame import Frame


class CameraError(FieldsegError):
    """The camera is absent, lost or failing. Closing and opening it again may help.

    What trying again cannot mend, such as a missing SDK or a refused setting, is an `InputError`.
    """


class IncompleteFrameError(CameraError):
    """One frame arrived damaged. The camera is still open, and the next may be whole."""


class Camera(Protocol):
    """One thread opens, reads and closes it, any number of times."""

    def open(self) -> dict[str, JsonValue]:
        """Connect, apply the settings and start. Returns the settings as the camera reads them.

        Where the camera reports them, `fps` is its frame rate and `trigger` its trigger, "off" if
        it runs freely.
        """

    def grab(self, timeout: float) -> Frame | None:
        """The newest frame, or None after `timeout` seconds. Other threads run meanwhile.

        `frame_id` counts exposures from any start, and never wraps while the camera is open.
        """

    def close(self) -> None:
        """Let go of everything, also after a failed `open` or an unplug. Never raises."""
