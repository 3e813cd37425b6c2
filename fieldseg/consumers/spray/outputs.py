"""Where valve commands go."""

import asyncio
import logging
import math
import socket
import struct
import time

from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.spray.settings import OutputSettings
from fieldseg.sockets import Outlet

_RECONNECT_S = 0.1


class Output:
    """The interface, and the dry run: it goes nowhere."""

    def send(self, state: ValveState) -> str:
        """Set every valve. Returns why that failed, or nothing."""
        return ""

    def close(self) -> None:
        """Let go of the connection. It does not close the valves."""


class ZeroMqOutput(Output):
    def __init__(self, settings: OutputSettings) -> None:
        self._outlet = Outlet(settings.endpoint, give_up_s=1)
        self._outlet.flush_on_close(0.2)

    def send(self, state: ValveState) -> str:
        heard = self._outlet.has_subscribers()
        self._outlet.send(state.encode())
        return "" if heard else f"no valve controller listens to {self._outlet.endpoint}"

    def close(self) -> None:
        self._outlet.close()


class ModbusOutput(Output):
    """One coil for each nozzle, all written by one request."""

    def __init__(self, settings: OutputSettings) -> None:
        from pymodbus.client import AsyncModbusTcpClient

        async def make_client() -> AsyncModbusTcpClient:
            # A command that is sent again is a late one, so nothing is retried.
            timeout = settings.timeout_ms / 1000
            return AsyncModbusTcpClient(
                settings.host, port=settings.port, timeout=timeout, retries=0, reconnect_delay=0
            )

        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # our alarm says it once
        self._settings, self._failed_at, self._trouble = settings, -math.inf, ""
        # The blocking client would hand each request to another thread, and back.
        self._loop = asyncio.new_event_loop()
        self._client = self._loop.run_until_complete(make_client())

    def send(self, state: ValveState) -> str:
        if time.monotonic() - self._failed_at < _RECONNECT_S:
            return self._trouble
        cause = self._loop.run_until_complete(self._write(state.open))
        if not cause:
            return ""
        self._abort()
        self._failed_at = time.monotonic()
        self._trouble = f"the valves at {self._settings.host}:{self._settings.port} {cause}"
        return self._trouble

    def _abort(self) -> None:
        """Reset the connection. After a polite close, TCP would go on resending an old "open"."""
        if transport := self._client.ctx.transport:
            channel = transport.get_extra_info("socket")
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._disconnect()

    def _disconnect(self) -> None:
        self._client.close()
        self._loop.run_until_complete(asyncio.sleep(0))  # the socket closes on the loop's next turn

    async def _write(self, coils: list[bool]) -> str:
        from pymodbus import ModbusException

        client, settings = self._client, self._settings
        try:
            if not client.connected and not await client.connect():
                return "cannot be reached"
            reply = await client.write_coils(
                settings.first_coil, list(coils), device_id=settings.device_id
            )
        except (ModbusException, OSError):
            return "do not answer"
        if reply.isError():
            return "refuse the command; check first_coil and device_id"
        return ""

    def close(self) -> None:
        self._disconnect()
        self._loop.close()


def open_output(settings: OutputSettings) -> Output:
    if not settings.real:
        return Output()
    return ModbusOutput(settings) if settings.kind == "modbus" else ZeroMqOutput(settings)


def close_valves(output: Output, nozzles: int, patience_s: float = 1.0) -> str:
    """Keep telling every valve to close until that gets through. Returns why it did not."""
    deadline = time.monotonic() + patience_s
    while True:
        closed = ValveState.now([False] * nozzles, armed=False, dry_run=False)
        if not (trouble := output.send(closed)) or time.monotonic() > deadline:
            return trouble
        time.sleep(0.01)
