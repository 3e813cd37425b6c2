import socket

import pytest

from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.spray.outputs import open_output
from fieldseg.consumers.spray.settings import OutputSettings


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
