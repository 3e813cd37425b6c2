"""Choosing a camera by its kind. A vendor's SDK is imported only when it is wanted."""

from fieldseg.cameras.protocol import Camera
from fieldseg.cameras.settings import CameraSettings
from fieldseg.simulation.settings import FieldSettings


def make_camera(settings: CameraSettings, field: FieldSettings) -> Camera:
    if settings.kind == "genicam":
        from fieldseg.cameras.genicam import GenICamCamera

        return GenICamCamera(settings)
    if settings.kind == "ximea":
        from fieldseg.cameras.ximea import XimeaCamera

        return XimeaCamera(settings)
    from fieldseg.cameras.simulated import SimulatedCamera

    return SimulatedCamera(settings, field)
