"""Checks of the PC: USB, the disk and the service's sandbox."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from fieldseg.config import Config
from fieldseg.daemon.doctor.finding import Finding
from fieldseg.recording.settings import RecordingSettings

USBFS_MB = 1000
USB3_MBIT = 5000
XIMEA_VENDOR = "20f7"
USB3_VISION = ("ef", "05")  # interface class and subclass
SHORT_RECORDING_MIN = 10

SERVICE_CONFIGS = Path("/etc/fieldseg")
SERVICE_STATE = Path("/var/lib/fieldseg")
HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def check_sandbox(config: Config) -> Iterator[Finding]:
    """What works in a terminal, and would fail in the service."""
    for path in (Path(config.model), *config.camera.producers):
        if path.is_absolute() and any(map(path.resolve().is_relative_to, HIDDEN_FROM_SERVICE)):
            advice = f"Move it to {SERVICE_CONFIGS} or /opt."
            yield Finding("problem", "service", f"the service cannot see {path}", advice)
    if config.recording and not config.recording.folder.resolve().is_relative_to(SERVICE_STATE):
        text = f"as installed, the service can write only under {SERVICE_STATE}"
        advice = f"With `systemctl edit`, add ReadWritePaths={config.recording.folder}"
        yield Finding("warning", "service", text, advice)


def check_usb(root: Path = Path("/")) -> Iterator[Finding]:
    """Nothing, if no USB camera is plugged in."""
    cameras = list(filter(_is_camera, sorted(root.glob("sys/bus/usb/devices/*"))))
    for device in cameras:
        name = _attribute(device, "product") or device.name
        bus, number = (_attribute(device, key).zfill(3) for key in ("busnum", "devnum"))
        node = root / "dev/bus/usb" / bus / number
        if os.access(node, os.R_OK | os.W_OK):
            yield Finding("ok", "permissions", f"{name} can be opened")
        else:
            advice = (
                "Run deploy/install.sh for the udev rules and replug the camera. "
                "For your own account: sudo usermod -aG plugdev $USER, then log in again."
            )
            yield Finding("problem", "permissions", f"cannot open {node} ({name})", advice)
        if (speed := float(_attribute(device, "speed") or USB3_MBIT)) < USB3_MBIT:
            advice = "Use a USB 3 port and cable, without a hub."
            yield Finding("problem", "usb", f"{name} is linked at only {speed:g} Mbit/s", advice)
    limit = root / "sys/module/usbcore/parameters/usbfs_memory_mb"
    if cameras and 0 < (megabytes := int(_attribute(limit.parent, limit.name) or 0)) < USBFS_MB:
        advice = f"Run deploy/install.sh or, for this boot: echo {USBFS_MB} | sudo tee {limit}"
        yield Finding("warning", "usb", f"USB buffers are limited to {megabytes} MB", advice)


def _is_camera(device: Path) -> bool:
    interfaces = (
        (_attribute(interface, "bInterfaceClass"), _attribute(interface, "bInterfaceSubClass"))
        for interface in device.glob("*:*")
    )
    return _attribute(device, "idVendor") == XIMEA_VENDOR or USB3_VISION in interfaces


def _attribute(folder: Path, name: str) -> str:
    return (folder / name).read_text().strip() if (folder / name).exists() else ""


def check_disk(recording: RecordingSettings | None, bytes_per_second: float) -> Finding:
    """`bytes_per_second` is the camera's, or 0 if that is unknown."""
    if recording is None:
        return Finding("ok", "disk", "recording is off")
    folder = recording.folder.absolute()
    nearest = next(filter(os.path.exists, (folder, *folder.parents)))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        advice = f"Choose another recording.folder. The service can write under {SERVICE_STATE}."
        return Finding("problem", "disk", f"cannot record into {folder}", advice)
    free = shutil.disk_usage(nearest).free
    room = free - recording.keep_free_mb * 1e6
    text = f"{free / 1e9:.1f} GB free in {folder}"
    if room <= 0:
        advice = "Recording would pause at once. Move old recordings off the disk."
        return Finding("problem", "disk", f"{text}, which is under keep_free_mb", advice)
    if rate := bytes_per_second / recording.every:
        minutes = room / rate / 60
        text += f": {minutes:,.0f} minutes at {rate / 1e6:.3g} MB/s"
        if minutes < SHORT_RECORDING_MIN and recording.frames is None:
            return Finding("warning", "disk", text, "Free some space, or raise recording.every.")
    return Finding("ok", "disk", text)
