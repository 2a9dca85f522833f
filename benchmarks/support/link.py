"""A link to a Unix socket that can be cut as a cable is: nothing gets through, and nobody is told."""

import socket
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread


class Link:
    def __init__(self, target: Path) -> None:
        self.path = target.with_name("link")
        self.up = Event()
        self.up.set()
        self._target = target
        self._listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            Thread(target=self._carry, args=self._listener.accept()[:1], daemon=True).start()

    def _carry(self, near: socket.socket) -> None:
        with near, socket.socket(socket.AF_UNIX) as far, suppress(OSError):
            far.connect(str(self._target))
            back = Thread(target=self._pump, args=(far, near), daemon=True)
            back.start()
            self._pump(near, far)
            back.join()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(2**16):
                self.up.wait()
                sink.sendall(data)
        self.up.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
