"""Real sprayers, real sockets and a real Modbus server. The limits on age are loosened for load."""

import grp
import os
import pwd
import signal
import socket
import subprocess
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from fieldseg.consumers.spray.control import ask, may_operate
from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.spray.outputs import close_valves, open_output
from fieldseg.consumers.spray.settings import OutputSettings, load_spray_config
from fieldseg.monitor import side_endpoint
from fieldseg.sockets import Inlet, Outlet
from fieldseg.wire import Fault, encode
from tests.spray.rig import NOZZLES, ValveModule, logged, spraying, state_of, write_config
from tests.spray.scenes import as_mask
from tests.spray.test_nmea import vtg
from tests.support import eventually, fieldseg, free_endpoint, running

PATIENT = "max_mask_age_ms = 1000"


class Camera:
    """Publishes ground that is all plant. `changes` alter the masks, and None silences them."""

    def __init__(self):
        self.endpoint, self.changes, self.stop = free_endpoint(), {}, threading.Event()

    def run(self):
        mask = as_mask(np.ones((48, 64), bool), model_hash="12" * 8)
        with Outlet(self.endpoint) as outlet:
            while not self.stop.wait(0.02):
                now = {"captured_ns": time.monotonic_ns(), "captured_unix_ns": time.time_ns()}
                if isinstance(changes := self.changes, bytes):
                    outlet.send(changes)
                elif changes is not None:
                    outlet.send(encode(replace(mask, **now, **changes)))


@pytest.fixture
def camera():
    camera = Camera()
    (thread := threading.Thread(target=camera.run)).start()
    yield camera
    camera.stop.set()
    thread.join()


@pytest.fixture
def valves():
    with ValveModule() as module:
        yield module


def modbus(valves):
    return f'kind = "modbus"\nport = {valves.port}\ntimeout_ms = 2000'


def alarmed(path, words):
    return eventually(lambda: words in state_of(path).alarm)


def test_every_trouble_closes_real_valves_until_it_passes(tmp_path, camera, valves):
    path = write_config(tmp_path, camera.endpoint, modbus(valves), PATIENT)
    with spraying(path, arm=False, stderr=subprocess.PIPE) as process:
        eventually(lambda: len(valves.writes) > 30 and not state_of(path).alarm)
        assert not any(any(coils) for _, coils in valves.writes)
        assert "ARMED" in fieldseg("spray", "--config", path, "--arm").stdout
        for changes, words in [
            (None, "no fresh masks"),
            ({"fault": Fault.BLOWN_OUT}, "cannot see: blown out"),
            ({"simulated": True}, "do not open real valves"),
            (b"nonsense", "not a fieldseg mask"),
            ({"replayed": True}, "do not open real valves"),
        ]:
            eventually(lambda: valves.any_open)
            camera.changes = changes
            alarmed(path, words)
            eventually(lambda: not valves.any_open)
            camera.changes = {}

        eventually(lambda: valves.any_open)
        valves.unplug()
        alarmed(path, "cannot be reached")
        count = len(valves.writes)
        valves.plug_in()
        eventually(lambda: len(valves.writes) > count and valves.any_open)
        assert not any(valves.writes[count][1])

        assert not ask(load_spray_config(path), "disarm").armed
        assert not valves.any_open
        ask(load_spray_config(path), "arm")
        eventually(lambda: valves.any_open)
        assert "another sprayer" in fieldseg("spray", "--config", path, status=1).stderr
        process.terminate()
        assert process.wait() == 0
        assert not valves.any_open
        assert "Traceback" not in process.stderr.read()
    assert logged(path, "start")[0]["version"] == 1
    assert {pulse["model_hash"] for pulse in logged(path, "pulse")} == {"12" * 8}
    assert "no fresh masks" in {gap["reason"] for gap in logged(path, "gap")}
    assert [event["user_id"] for event in logged(path, "arm")] == [os.getuid()] * 2


def test_after_a_kill_close_shuts_the_valves_and_the_next_start_is_disarmed(
    tmp_path, camera, valves
):
    path = write_config(tmp_path, camera.endpoint, modbus(valves), "max_mask_age_ms = 60000")
    with spraying(path) as process:
        eventually(lambda: valves.any_open)
        process.kill()
    fieldseg("spray", "--config", path, "--close")
    assert valves.writes[-1][1] == [False] * NOZZLES
    assert "no sprayer is running" in fieldseg("spray", "--config", path, "--arm", status=1).stderr
    with spraying(path, arm=False) as process:
        assert not state_of(path).armed
        ask(load_spray_config(path), "arm")
        eventually(lambda: valves.any_open)
        process.send_signal(signal.SIGHUP)  # the operator's terminal has gone
        assert process.wait() == 0
        assert not valves.any_open


def test_the_daemons_death_closes_the_valves(tmp_path, valves):
    endpoint, daemon = free_endpoint(), tmp_path / "daemon.toml"
    daemon.write_text("[simulation]\nwidth = 484\nheight = 304\nmm_per_pixel = 1.6\n")
    path = write_config(tmp_path, endpoint, modbus(valves) + "\nallow_test_masks = true", PATIENT)
    options = "--config", daemon, "--endpoint", endpoint, "--model", "exg", "--fps", 30
    with running("run", *options) as camera, spraying(path):
        eventually(lambda: valves.any_open)
        camera.kill()
        alarmed(path, "no fresh masks")
        eventually(lambda: not valves.any_open)


def test_zeromq_valves_with_a_receiver_under_systemd(tmp_path, camera):
    commands, (receiver, device) = free_endpoint(), os.openpty()
    speed = f'port = "{os.ttyname(device)}"\nmax_age_ms = 1000'
    output = f'kind = "zeromq"\nendpoint = "{commands}"'
    path = write_config(tmp_path, camera.endpoint, output, PATIENT, speed)
    notices = str(tmp_path / "notify")
    environment = os.environ | {"NOTIFY_SOCKET": notices, "WATCHDOG_USEC": "4000000"}

    def latest(inlet, kmh=None):
        if kmh is not None:
            os.write(receiver, vtg(kmh))
        return ValveState.decode(inlet.read(60))

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(notices)
        with spraying(path, env=environment) as process:
            eventually(lambda: systemd.recv(999) == b"READY=1")
            eventually(lambda: systemd.recv(999) == b"WATCHDOG=1")
            systemd.close()
            alarmed(path, "no valve controller")
            with (
                Inlet(commands) as valves,
                Inlet(side_endpoint(camera.endpoint, "valves")) as lamps,
            ):
                for kmh, alarm in ((0, "standing still"), (None, "speed is unknown")):
                    eventually(lambda: all(latest(valves, 7.2).open))
                    eventually(lambda: all(latest(lamps, 7.2).open))
                    eventually(lambda k=kmh, a=alarm: a in latest(lamps, k).alarm)
                    eventually(lambda k=kmh: not any(latest(valves, k).open))
                eventually(lambda: all(latest(valves, 7.2).open))
                process.send_signal(signal.SIGINT)
                assert process.wait() == 0
                eventually(lambda: not latest(valves).armed)
                fieldseg("spray", "--config", path, "--close")
                last = latest(valves)
    assert (last.open, last.dry_run, last.expires_in_ms) == ([False] * NOZZLES, False, 100)
    os.close(receiver)
    os.close(device)


def test_a_dry_run_shows_simulated_masks_on_the_lamps(tmp_path, camera):
    camera.changes = {"simulated": True}
    with spraying(path := write_config(tmp_path, camera.endpoint, "", PATIENT)):
        eventually(lambda: all(state_of(path).open))
        assert state_of(path).dry_run


def test_coils_that_the_module_lacks_and_a_mute_module_are_troubles(valves):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        for settings, words in (
            ({"port": valves.port, "first_coil": 900, "timeout_ms": 5000}, "check first_coil"),
            ({"port": mute.getsockname()[1], "timeout_ms": 500}, "do not answer"),
        ):
            with closing(open_output(OutputSettings(kind="modbus", **settings))) as output:
                assert words in close_valves(output, NOZZLES, patience_s=0)


def test_other_users_may_arm_only_as_operators():
    nobody = pwd.getpwnam("nobody")
    assert may_operate(os.getuid(), None)
    assert not may_operate(nobody.pw_uid, None)
    assert not may_operate(nobody.pw_uid, "root")
    assert may_operate(nobody.pw_uid, grp.getgrgid(nobody.pw_gid).gr_name)
