import json
import os
import shutil

import numpy as np
import pytest
from harvesters.util.pfnc import dict_by_names

from fieldseg.config import Config
from fieldseg.daemon.doctor.camera import check_camera
from fieldseg.daemon.doctor.examine import examine, judge_speed
from fieldseg.daemon.doctor.host import check_disk, check_sandbox, check_usb
from fieldseg.frame import Frame
from fieldseg.recording.settings import RecordingSettings
from tests.cameras.rig import SCENE, Fault, fresh_rig, sensor_view
from tests.support import fieldseg


def troubles(findings):
    """Each topic that is not in order, with its text. All must come with advice."""
    bad = [finding for finding in findings if finding.level != "ok"]
    assert all(finding.advice for finding in bad)
    return {finding.topic: finding.text for finding in bad}


def test_a_working_setup_passes_every_check(tmp_path):
    path = tmp_path / "camera.toml"
    path.write_text('[recording]\nfolder = "new/frames"\nkeep_free_mb = 0\n')
    findings = json.loads(fieldseg("doctor", "--config", path, "--json").stdout)["findings"]
    topics = [finding["topic"] for finding in findings]
    assert topics == ["config", "model", "driver", "camera", "picture", "disk", "speed"]
    assert "fps at 1936×1216" in findings[-1]["text"]
    assert list(tmp_path.iterdir()) == [path]


def test_one_problem_does_not_hide_the_next():
    environment = os.environ | {"GENICAM_GENTL64_PATH": ""}
    done = fieldseg("doctor", "--camera", "genicam", "--model", "gone", status=1, env=environment)
    assert "gone: no such model file" in done.stdout
    assert "install the camera maker's SDK" in done.stdout


def test_a_misspelt_key_is_named(tmp_path):
    (path := tmp_path / "camera.toml").write_text("[camera]\nexposure = 3\n")
    assert troubles(examine(path)) == {"config": f"{path}: camera.exposure: unknown key"}


@pytest.mark.parametrize(
    ("settings", "level", "fault", "topic", "text"),
    [
        ({"serial": None}, 1, Fault.HEALTHY, "camera", "none is chosen"),
        ({"gains": (1, 1, 1)}, 1, Fault.HEALTHY, "balance", "no white balance"),
        ({"exposure_us": 5}, 1, Fault.HEALTHY, "camera", "cannot set ExposureTime"),
        ({}, 0, Fault.HEALTHY, "picture", "black"),
        ({}, 1, Fault.UNPLUGGED, "camera", "no camera with serial 0"),
        ({}, 1, Fault.INCOMPLETE, "camera", "incomplete"),
    ],
)
def test_each_camera_trouble_is_found_alone(monkeypatch, settings, level, fault, topic, text):
    if fault is Fault.INCOMPLETE:
        monkeypatch.setattr("fieldseg.cameras.sample.PATIENCE_S", 1.5)
    rig = fresh_rig()
    rig.control.show(sensor_view("BayerRG8") * level, SCENE.shape[1], dict_by_names["BayerRG8"])
    rig.control.fault = fault
    camera = {"kind": "genicam", "producers": [rig.producer], "serial": "0", "gains": (2, 1, 2)}
    found = troubles(check_camera(Config(camera=camera | settings, checks={"frozen": False})))
    assert list(found) == [topic]
    assert text in found[topic]


def plug_in(root, port, **attributes):
    for name, value in attributes.items():
        path = root / "sys/bus/usb/devices" / port / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")


def test_usb_permissions_link_and_memory(tmp_path):
    limit = tmp_path / "sys/module/usbcore/parameters/usbfs_memory_mb"
    limit.parent.mkdir(parents=True)
    limit.write_text("16\n")
    plug_in(tmp_path, "1-1", idVendor="046d", speed=1.5, busnum=1, devnum=2)
    assert not list(check_usb(tmp_path))

    plug_in(tmp_path, "2-1", idVendor="2676", product="Cam", speed=480, busnum=2, devnum=7)
    plug_in(tmp_path, "2-1/2-1:1.0", bInterfaceClass="ef", bInterfaceSubClass="05")
    permissions, link, memory = (finding.text for finding in check_usb(tmp_path))
    assert "dev/bus/usb/002/007 (Cam)" in permissions
    assert "480 Mbit/s" in link
    assert "16 MB" in memory

    (tmp_path / "dev/bus/usb/002").mkdir(parents=True)
    (tmp_path / "dev/bus/usb/002/007").touch()
    plug_in(tmp_path, "2-1", speed=5000)
    limit.write_text("0\n")  # no limit
    assert [finding.level for finding in check_usb(tmp_path)] == ["ok"]


def test_the_disk_is_judged_by_how_long_it_lasts(tmp_path):
    def level(rate, folder=tmp_path, **settings):
        recording = RecordingSettings(folder=folder, **{"keep_free_mb": 0} | settings)
        return check_disk(recording, rate).level

    free = shutil.disk_usage(tmp_path).free
    (tmp_path / "file").touch()
    assert (level(free / 60), level(free / 60, every=100)) == ("warning", "ok")
    assert level(0, keep_free_mb=free) == level(0, tmp_path / "file/frames") == "problem"


def test_what_the_sandbox_would_hide_is_found():
    assert not list(check_sandbox(Config(recording={"folder": "/var/lib/fieldseg/frames"})))
    config = Config(model="/home/user/soy.json", recording={"folder": "/mnt/ssd"})
    hidden, unwritable = check_sandbox(config)
    assert "/home/user/soy.json" in hidden.text
    assert "ReadWritePaths=/mnt/ssd" in unwritable.advice


def test_a_slow_pc_is_told_what_rate_it_can_hold():
    frame = Frame(np.zeros((4, 4), np.uint8), "BayerRG8", 0, 0, 0)
    assert judge_speed(600, 165, frame).level == "ok"
    assert "camera.fps to 100 or less" in judge_speed(150, 165, frame).advice
