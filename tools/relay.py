"""A loopback relay to PostgreSQL that stands for a network: it delays, counts, drops and cuts."""

from __future__ import annotations

import contextlib
import select
import socket
import threading
import time
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Line:
    """One connection."""

    trips: int = 0
    listens: bool = False
    dead: bool = False  # it stays open, and carries nothing


class Relay:
    """`url` leads through it to the database that was given. Each round trip takes `delay_s`."""

    def __init__(self, url: str, delay_s: float = 0) -> None:
        self.port, self.delay_s = urlsplit(url).port, delay_s
        self.lines: list[Line] = []
        self.open = True  # while it is not, every connection is cut
        self.cut_at: bytes | None = None  # it is cut before these arrive
        self.lose_commit_after: bytes | None = None  # the write that sends these gets no answer
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.port}/", f":{self.listener.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Relay:
        return self

    def __exit__(self, *_: object) -> None:
        self.open = False
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    @property
    def trips(self) -> int:
        return sum(line.trips for line in self.lines)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, line = self.listener.accept()[0], Line()
                self.lines.append(line)
                threading.Thread(target=self._carry, args=(client, line), daemon=True).start()

    def _carry(self, client: socket.socket, line: Line) -> None:
        place = ("127.0.0.1", self.port)
        with contextlib.suppress(OSError), client, socket.create_connection(place) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            asking = doomed = False
            while self.open:
                if not (ready := select.select([client, server], [], [], 0.05)[0]):
                    continue
                source = ready[0]
                data = source.recv(1 << 20)
                if self.cut_at and self.cut_at in data:
                    self.open, self.cut_at = False, None
                if self.lose_commit_after and self.lose_commit_after in data:
                    doomed, self.lose_commit_after = True, None
                answers_commit = source is server and b"COMMIT\0" in data
                if not (data and self.open) or (doomed and answers_commit):
                    return
                line.listens |= source is client and b"LISTEN " in data
                if source is client and not asking:
                    line.trips += 1
                    time.sleep(self.delay_s)
                asking = source is client
                if not line.dead:
                    (server if asking else client).sendall(data)
