"""Answers the library in one process."""

from typing import TYPE_CHECKING, Any

import warpsafe.hosts.opencl.calls  # noqa: F401 (it registers the functions)
from warpsafe.hosts.dispatch import Message
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.layer import Layer
from warpsafe.hosts.opencl.process import Process

if TYPE_CHECKING:
    from warpsafe.hosts.session import Session


class Server:
    def __init__(self, connection: Any, greeting: Message, session: "Session") -> None:
        self._process = Process(connection, greeting["process"])
        self._host = Host(self._process, session)
        self._layer = Layer(self._process, session)

    def serve(self) -> None:
        arguments = self._process.next_call()
        addressee = self._layer if self._process.call.name.startswith("layer ") else self._host
        self._process.peer.answer(addressee.answer(arguments))
