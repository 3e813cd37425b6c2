import ctypes
import socket
import struct

import pytest
import zmq

from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.spray.outputs import open_output
from fieldseg.consumers.spray.settings import OutputSettings
from tests.support import eventually, free_endpoint

SO_ATTACH_FILTER = 26
DROP_EVERY_PACKET = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))


def test_an_unanswered_command_is_withdrawn_by_a_reset():
    with socket.create_server(("127.0.0.1", 0)) as module:
        port = module.getsockname()[1]
        output = open_output(OutputSettings(kind="modbus", port=port, timeout_ms=300))
        assert "do not answer" in output.send(ValveState.now([True], armed=True, dry_run=False))
        connection, _ = module.accept()
        with connection, pytest.raises(ConnectionResetError):
            while connection.recv(64):
                pass
        output.close()


def test_a_controller_whose_cable_is_pulled_counts_as_gone():
    endpoint, state = free_endpoint(), ValveState.now([False], armed=True, dry_run=False)
    output = open_output(OutputSettings(kind="zeromq", endpoint=endpoint))
    with zmq.Context() as context, context.socket(zmq.SUB) as controller:
        controller.subscribe(b"")
        controller.connect(endpoint)
        eventually(lambda: not output.send(state))
        descriptor = controller.recv(copy=False).get(zmq.SRCFD)
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as cable:
            program = struct.pack("HP", 1, ctypes.addressof(DROP_EVERY_PACKET))
            cable.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, program)
        assert "no valve controller listens" in eventually(lambda: output.send(state))
    output.close()
