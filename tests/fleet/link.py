"""One node's connections to the database, which a test can cut."""

import contextlib
import select
import socket
import threading
from urllib.parse import urlsplit


class Link(contextlib.AbstractContextManager):
    def __init__(self, url):
        self.port = urlsplit(url).port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.port}/", f":{self.listener.getsockname()[1]}/")
        self.open = True
        self.lose_commit_after = None  # bytes: the next transaction to send them gets no answer
        self.cut_at = None  # bytes: the link is cut before they arrive
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *_):
        self.open = False
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        doomed = False
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self.port)) as server,
        ):
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.open:
                for source in select.select([client, server], [], [], 0.05)[0]:
                    data = source.recv(1 << 16)
                    if self.cut_at and self.cut_at in data:
                        self.open, self.cut_at = False, None
                    if self.lose_commit_after and self.lose_commit_after in data:
                        doomed, self.lose_commit_after = True, None
                    if not (data and self.open) or (
                        doomed and source is server and b"COMMIT\0" in data
                    ):
                        return
                    (server if source is client else client).sendall(data)
