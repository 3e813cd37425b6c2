import os
import threading
from functools import reduce
from operator import xor

import pytest

from fieldseg.consumers.spray.nmea import Sentences, follow_receiver
from fieldseg.consumers.spray.settings import SpeedSettings
from tests.support import eventually


def line(text):
    return f"${text}*{reduce(xor, text.encode()):02X}\r\n".encode()


def rmc(knots, status="A", mode=",A", clock="120000.00"):
    return line(f"GNRMC,{clock},{status},5100.0,N,00500.0,E,{knots},0.0,010127,,{mode}")


def vtg(kmh, mode=",A"):
    return line(f"GPVTG,0.0,T,,M,,N,{kmh},K{mode}")


@pytest.mark.parametrize(
    ("data", "speeds"),
    [
        (rmc(3.6), [1.852]),
        (rmc(3.6, mode=""), [1.852]),
        (rmc(3.6, mode=",R,V"), [1.852]),
        (vtg(7.2), [2]),
        (vtg(7.2, mode=""), [2]),
        (b"\xb5b\x01$\xff" + vtg(7.2), [2]),
        (rmc(3.6) + vtg(7.2), [1.852]),
        (rmc(3.6) * 2, [1.852]),
        (rmc(3.6, status="V"), [None]),
        (rmc(3.6, mode=",E"), [None]),
        (vtg(7.2, mode=",N"), [None]),
        *[(vtg(value), [None]) for value in ("", "nan", "fast", -1, 900)],
        (line("GPRMC,"), [None]),
        (vtg(7.2).replace(b"7.2", b"9.2"), []),
        (vtg(7.2)[:-5] + b"\r\n", []),
        (line("PGRMC,A,1") + line("GPGGA,1"), []),
    ],
)
def test_only_sound_measured_speeds_count(data, speeds):
    assert Sentences().feed(data, 0) == pytest.approx(speeds)
    bytewise = Sentences()
    assert [s for byte in data for s in bytewise.feed(bytes([byte]), 0)] == pytest.approx(speeds)


def test_a_receiver_on_a_serial_port_is_followed_through_an_unplugging(tmp_path):
    port, heard, stop = tmp_path / "receiver", [], threading.Event()
    arguments = SpeedSettings(port=str(port)), lambda speed, _: heard.append(speed), stop
    (thread := threading.Thread(target=follow_receiver, args=arguments, daemon=True)).start()
    try:
        for kmh in (3.6, 7.2):
            receiver, device = os.openpty()
            port.symlink_to(os.ttyname(device))
            eventually(
                lambda r=receiver, k=kmh: (
                    os.write(r, vtg(k)) and pytest.approx(k / 3.6) in heard[-1:]
                )
            )
            port.unlink()
            os.close(receiver)
            os.close(device)
            eventually(lambda: heard[-1] is None)
    finally:
        stop.set()
        thread.join()
