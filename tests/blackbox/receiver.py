"""A webhook's receiver on loopback."""

import base64
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import eventually

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(contextlib.AbstractContextManager):
    """Answers with each of `answers`, a status and headers, and then with 200."""

    def __init__(self, *answers):
        self.answers, self.requests = list(answers), []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, headers = receiver.answers.pop(0) if receiver.answers else (200, {})
                receiver.requests.append((status, self.path, dict(self.headers), body))
                self.send_response(status)
                for header in {"Content-Length": "0", **headers}.items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/T0/hidden-path"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def flags(self, lab, **more):
        path = lab.folder / "webhooks.json"
        path.write_text(json.dumps({"ops": {"url": self.url, "secret": SECRET, **more}}))
        return ["--webhooks", path]

    def taken(self, count=0):
        """The bodies of the messages that it took, once there are so many."""

        def bodies():
            return [json.loads(body) for status, _, _, body in self.requests if status == 200]

        eventually(lambda: len(bodies()) >= count, f"{count} messages have come")
        return bodies()
