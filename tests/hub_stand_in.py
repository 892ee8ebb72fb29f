"""Enough of the Hugging Face Hub, on 127.0.0.1, to receive real uploads and serve them back."""

import base64
import gzip
import json
import os
import re
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.private, self.received, self.down = {}, {}, b"", False
        self.history = {}  # by repository: its files at each commit
        self.files_left = None  # after so many more files, the upload is cut off
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = os.environ | {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_TOKEN": "test",
            "HF_HUB_DISABLE_XET": "1",
        }
        Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add(self, repository, files):
        """A commit after which the repository holds just these files."""
        self.files[repository] = dict(files)
        self.private.setdefault(repository, True)
        self.history.setdefault(repository, {})[self.commit_of(repository)] = dict(files)

    def commit_of(self, repository):
        return sha1(
            repr([(name, sha1(data).digest()) for name, data in self.files[repository].items()]).encode()
        ).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, value, status=200, **headers):
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(text))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        if hub.down:
            return self.reply({"error": "down"}, 403)
        if url.path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            hub.files.setdefault(name, {})
            hub.private.setdefault(name, bool(asked.get("private") or asked.get("visibility") == "private"))
            return self.reply({"url": f"{hub.url}/datasets/{name}"})
        if url.path == "/api/validate-yaml":
            return self.reply({})
        match = re.fullmatch(r"(?:/api)?/datasets/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)(?:/(.*))?)?", unquote(url.path))
        if not match or match[1] not in hub.files:
            return self.reply({"error": "no such repository"}, 404, X_Error_Code="RepoNotFound")
        files = hub.history.get(match[1], {}).get(match[3], hub.files[match[1]])
        action = getattr(self, (match[2] or "revision").replace("-", "_"))
        return action(match[1], files, match[4] or "", body)

    do_HEAD = do_POST = do_GET

    def revision(self, repository, files, *_):
        siblings, hub = [{"rfilename": name} for name in files], self.server
        self.reply(
            {
                "id": repository,
                "private": hub.private[repository],
                "sha": hub.commit_of(repository),
                "siblings": siblings,
            }
        )

    def commits(self, repository, *_):
        described = {"authors": [], "date": "2024-01-01T00:00:00.000Z", "title": "", "message": ""}
        self.reply([{"id": commit, **described} for commit in reversed(self.server.history.get(repository, {}))])

    def listing(self, files):
        folders = {name[:at] for name in files for at, char in enumerate(name) if char == "/"}
        return [{"type": "directory", "path": name, "oid": "0"} for name in sorted(folders)] + [
            {"type": "file", "path": name, "size": len(data), "oid": sha1(data).hexdigest()}
            for name, data in files.items()
        ]

    def tree(self, repository, files, path, _):
        deep, prefix = "recursive=true" in self.path.lower(), f"{path}/" if path else ""
        below = [item for item in self.listing(files) if item["path"].startswith(prefix)]
        if path and not below:
            return self.reply({"error": "no such folder"}, 404, X_Error_Code="EntryNotFound")
        return self.reply([item for item in below if deep or "/" not in item["path"][len(prefix) :]])

    def paths_info(self, repository, files, _, body):
        paths = json.loads(body)["paths"] if body.startswith(b"{") else parse_qs(body.decode())["paths"]
        self.reply([item for item in self.listing(files) if item["path"] in paths])

    def preupload(self, repository, files, _, body):
        self.reply(
            {
                "files": [
                    {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False}
                    for f in json.loads(body)["files"]
                ]
            }
        )

    def commit(self, repository, files, _, body):
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                if self.server.files_left == 0:
                    self.server.add(repository, files)
                    return self.reply({"error": "cut off"}, 403)
                self.server.files_left = self.server.files_left and self.server.files_left - 1
                files[line["value"]["path"]] = data = base64.b64decode(line["value"]["content"])
                self.server.received += data
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        self.server.add(repository, files)
        commit = self.server.commit_of(repository)
        return self.reply(
            {"commitUrl": f"{self.server.url}/datasets/{repository}/commit/{commit}", "commitOid": commit}
        )

    def resolve(self, repository, files, path, _):
        known = (commit for commit, held in self.server.history.get(repository, {}).items() if held is files)
        commit = next(known, self.server.commit_of(repository))
        if path not in files:
            return self.reply({"error": "no such file"}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        data = files[path][int(span[1]) : int(span[2]) + 1] if span else files[path]
        return self.reply(data, 206 if span else 200, ETag=f'"{sha1(files[path]).hexdigest()}"', X_Repo_Commit=commit)
