"""Runs a command whose HTTP requests all reach a local stand-in for an embedding service.

The stand-in acts as the command's proxy, so the README's example runs with its URLs unchanged.
A text's vector holds the text's length. Requests of more than 100 texts are refused.
"""

import json
import os
import subprocess
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Service(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(HTTPStatus.REQUEST_ENTITY_TOO_LARGE if texts[100:] else HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(json.dumps([[len(text)] for text in texts]).encode())

    def log_message(self, *_: object) -> None:
        """Keeps the requests out of the log."""


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    Thread(target=server.serve_forever, daemon=True).start()
    settings = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    settings["http_proxy"] = f"http://127.0.0.1:{server.server_port}"
    sys.exit(subprocess.call(sys.argv[1:], env=settings))


main()
