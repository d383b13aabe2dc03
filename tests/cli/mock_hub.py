"""A hub on the loopback address that answers as the real one does, and fails on request."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, headers=None, body=b"", sent=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def send_file(self, name, headers):
        hub = self.server.hub
        content = hub.served.get(name, hub.files[name])
        first = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.honours_ranges else 0
        sent = hub.cuts.pop(0) if hub.cuts and name.endswith(".safetensors") else None
        self.reply(206 if first else 200, headers, content[first:], sent)

    def do_GET(self):
        hub = self.server.hub
        name = self.path.split("/")[-1]
        revision = unquote(self.path.split("/")[4]) if "/resolve/" in self.path else None
        on_storage = self.server is hub.storage
        hub.requests.append((self.command, name, on_storage, self.headers))
        if on_storage:
            self.send_file(name, {})
        elif hub.statuses:
            self.reply(hub.statuses.pop(0), hub.error_headers)
        elif self.path.startswith("/api/models/org/tiny/revision/"):
            listing = {"sha": hub.commit, "siblings": [{"rfilename": it} for it in hub.files]}
            self.reply(200, body=json.dumps(listing).encode())
        elif self.path.startswith("/old-name/"):
            self.reply(307, {"Location": self.path.replace("/old-name/", "/org/tiny/")})
        elif not self.path.startswith("/org/tiny/resolve/"):
            self.reply(404)
        elif revision not in [hub.commit, *hub.branches]:
            self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        elif name in hub.forbidden:
            self.reply(403)
        elif name not in hub.files:
            self.reply(404, {"X-Error-Code": "EntryNotFound"} if hub.gives_codes else {})
        elif name.endswith(".safetensors"):
            linked = {"X-Linked-Etag": f'"{hub.etag(name)}"', "X-Linked-Size": len(hub.files[name])}
            self.reply(
                302,
                {"X-Repo-Commit": hub.commit, "Location": f"{url_of(hub.storage)}/{name}"} | linked,
            )
        else:
            self.send_file(name, {"X-Repo-Commit": hub.commit, "ETag": f'W/"{hub.etag(name)}"'})

    do_HEAD = do_GET


def url_of(server):
    return f"http://127.0.0.1:{server.server_port}"


class MockHub:
    """Serves `folder` as org/tiny. Large files come from a second server, as they really do."""

    def __init__(self, folder):
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.commit = "a" * 40
        self.branches = ["main"]  # All at that commit.
        self.forbidden = []
        self.gives_codes = True
        self.error_headers = {}
        self.served = {}  # Content to send in place of a file's own.
        self.statuses = []  # For the next requests.
        self.cuts = []  # Bytes after which the next large downloads break off.
        self.honours_ranges = True
        self.requests = []
        self.front, self.storage = self.start(), self.start()

    def start(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.hub = self
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    def stop(self):
        for server in self.front, self.storage:
            server.shutdown()
            server.server_close()

    def etag(self, name):
        content = self.files[name]
        if name.endswith(".safetensors"):
            return hashlib.sha256(content).hexdigest()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()

    def fetched(self):
        return {name for command, name, _, _ in self.requests if command == "GET"}

    def ranges_asked(self):
        return [headers.get("Range") for _, _, on_storage, headers in self.requests if on_storage]
