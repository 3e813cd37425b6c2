"""Arming and disarming a running sprayer, over a socket that only this machine can reach."""

import grp
import os
import pwd
import select
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Literal

from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.spray.outputs import close_valves, open_output
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.errors import FieldsegError, InputError
from fieldseg.monitor import side_endpoint

Request = Literal["arm", "disarm", "status"]

_MAX_BYTES = 1 << 16
_PATIENCE_S = 5.0
_CREDENTIALS = struct.Struct("iII")


def _address(config: SprayConfig) -> str:
    return side_endpoint(config.endpoint, "valves").replace("ipc://@", "\0") + "-control"


def may_operate(user_id: int, operators: str | None) -> bool:
    if user_id in (0, os.getuid()):
        return True
    with suppress(KeyError):
        user = pwd.getpwuid(user_id)
        groups = os.getgrouplist(user.pw_name, user.pw_gid)
        return operators is not None and grp.getgrnam(operators).gr_gid in groups
    return False


class ControlSocket(socket.socket):
    """Only one can exist for a mask stream. The kernel vouches for each caller's user."""

    def __init__(self, config: SprayConfig) -> None:
        self._operators = config.operators
        if config.operators is not None:
            try:
                grp.getgrnam(config.operators)
            except (KeyError, ValueError):
                raise InputError(f"operators: there is no group {config.operators!r}") from None
        super().__init__(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            self.bind(_address(config))
        except OSError:
            self.close()
            raise InputError(f"another sprayer already follows {config.endpoint}") from None
        self.listen()
        self.settimeout(0.1)

    def serve(self, obey: Callable[[str, int], ValveState], stop: threading.Event) -> None:
        """Answer each request with `obey(request, user_id)`, until `stop`."""
        while not stop.is_set():
            with suppress(OSError), self.accept()[0] as caller:
                options = socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
                _, user_id, _ = _CREDENTIALS.unpack(caller.getsockopt(*options))
                if may_operate(user_id, self._operators):
                    caller.settimeout(1)
                    request = caller.recv(_MAX_BYTES).decode(errors="replace")
                    # Someone who gave up waiting was told that it did not arm.
                    if request != "arm" or not _has_left(caller):
                        caller.send(obey(request, user_id).encode())


def _has_left(caller: socket.socket) -> bool:
    return bool(select.select([caller], [], [], 0)[0])


def ask(config: SprayConfig, request: Request, patience_s: float = _PATIENCE_S) -> ValveState:
    """The running sprayer's state once it has acted on `request`."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        channel.settimeout(patience_s)
        reply = b""
        try:
            channel.connect(_address(config))
            channel.send(request.encode())
            reply = channel.recv(_MAX_BYTES)
        except ConnectionRefusedError:
            raise FieldsegError(f"no sprayer is running for {config.endpoint}") from None
        except (TimeoutError, BlockingIOError):
            raise FieldsegError("the sprayer does not answer") from None
        except ConnectionError:
            pass
    if not reply:
        raise FieldsegError("the sprayer obeys only root, its own user and its operators group")
    return ValveState.decode(reply)


def make_safe(config: SprayConfig) -> None:
    """Close the valves, whether the sprayer runs, hangs or is gone."""
    with suppress(FieldsegError):
        ask(config, "disarm", patience_s=0.5)
        if config.output.kind == "zeromq":  # the running sprayer holds the endpoint
            return
    with closing(open_output(config.output)) as output:
        if trouble := close_valves(output, len(config.nozzles)):
            raise FieldsegError(f"could not close the valves: {trouble}")
