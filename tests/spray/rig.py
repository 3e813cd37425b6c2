"""A real Modbus server, and real sprayers to drive it. The benchmark uses them too."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager, suppress

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from fieldseg.consumers.spray.control import ask
from fieldseg.consumers.spray.settings import load_spray_config
from fieldseg.errors import FieldsegError
from tests.support import eventually, free_port, running

NOZZLES = 8


class ValveModule:
    """Coils 0 to 15 of device 1 on loopback. `writes` holds each one's time and values."""

    def __init__(self):
        self.port, self.writes = free_port(), []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    @property
    def any_open(self):
        return bool(self.writes) and any(self.writes[-1][1])

    def plug_in(self):
        async def note(_code, _start, _address, _count, _current, values):
            if values is not None:
                self.writes.append((time.monotonic(), [bool(value) for value in values]))

        async def start():
            coils = SimData(0, values=[False] * 16, datatype=DataType.BITS)
            device = SimDevice(1, [coils], use_bit_addressing=True, action=note)
            self._server = ModbusTcpServer(device, address=("127.0.0.1", self.port))
            await self._server.serve_forever(background=True)

        asyncio.run_coroutine_threadsafe(start(), self._loop).result()

    def unplug(self):
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()

    def __enter__(self):
        self._thread.start()
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


def write_config(folder, endpoint, output, top="", speed="fixed_m_s = 1"):
    """Eight nozzles of 100 mm across the simulated camera's view."""
    nozzles = ", ".join(
        f"{{ x_mm = {100 * n - 350}, width_mm = 100, behind_mm = 300 }}" for n in range(NOZZLES)
    )
    path = folder / "spray.toml"
    path.write_text(
        f'endpoint = "{endpoint}"\nmode = "fallow"\nview_width_mm = 774.4\nlog_folder = "log"\n'
        f"nozzles = [{nozzles}]\n{top}\n[speed]\n{speed}\n[output]\n{output}\n"
    )
    return path


def state_of(path):
    """The running sprayer's state, or None while it does not answer."""
    with suppress(FieldsegError):
        return ask(load_spray_config(path), "status")


@contextmanager
def spraying(path, arm=True, **options):
    with running("spray", "--config", path, **options) as process:
        eventually(lambda: state_of(path) or process.poll() is not None)
        if arm:
            ask(load_spray_config(path), "arm")
        yield process


def logged(path, kind):
    """The whole lines of one kind in the pulse logs of the config at `path`."""
    texts = [file.read_text() for file in sorted((path.parent / "log").glob("*.jsonl"))]
    events = [json.loads(line) for text in texts for line in text.split("\n")[:-1]]
    return [event for event in events if event["event"] == kind]
