"""A small Hub on the loopback interface, for the real clients to talk to."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest

TOKEN = "hf_only_for_the_loopback_hub"
REPO = r"(?P<name>[\w.-]+/[\w.-]+)"


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.home = f"http://127.0.0.1:{self.server_port}", home
        self.repos, self.blobs, self.downloads, self.refusals = {}, {}, [], 0

    def add(self, kind, name, files=(), private=True):
        self.repos[kind, name] = SimpleNamespace(files=dict(files), private=private, commits=[])

    def run(self, *arguments, token=TOKEN):
        """Python in a process of its own, since the clients read their address on import."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(self.home),
            "HF_TOKEN": token,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
        }
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment, cwd=self.home, capture_output=True, text=True, timeout=200)


def revision(repo):
    return hashlib.sha1(repr(sorted((path, hash(data)) for path, data in repo.files.items())).encode()).hexdigest()


def entry(path, data):
    return {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, hub = unquote(urlsplit(self.path).path), self.server
        if path.startswith("/blobs/"):
            hub.blobs[path.rpartition("/")[2]] = self.body
            return self.reply({})
        if path == "/api/validate-yaml":
            return self.reply({})
        if path in ("/api/whoami-v2", "/api/repos/create") and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials"}, 401)
        if path == "/api/whoami-v2":
            return self.reply({"name": "lab"})
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        found = re.fullmatch(rf"/api/(?P<kind>\w+)s/{REPO}(/(?P<action>[\w-]+)/[^/]+/?(?P<rest>.*))?", path)
        found = found or re.fullmatch(
            rf"/((?P<kind>dataset|space)s/)?{REPO}(\.git/info)?/(?P<action>lfs|resolve)/[^/]+/(?P<rest>.*)",
            path.replace(".git/info/", "/"),
        )
        repo = found and hub.repos.get((found["kind"] or "model", found["name"]))
        if not repo or (repo.private and self.headers.get("Authorization") != f"Bearer {TOKEN}"):
            return self.reply({"error": "Repository not found"}, 404, {"X-Error-Code": "RepoNotFound"})
        return getattr(self, (found["action"] or "revision").replace("-", "_"))(repo, found)

    do_HEAD = do_POST = do_PUT = do_GET

    def reply(self, content, status=200, headers=()):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def create(self, asked):
        kind, name = asked.get("type") or "model", f"{asked['organization']}/{asked['name']}"
        exists = (kind, name) in self.server.repos
        if not exists:
            self.server.add(kind, name, private=asked.get("private") or asked.get("visibility") == "private")
        return self.reply(
            {"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"}, 409 if exists else 200
        )

    def revision(self, repo, found):
        siblings = [{"rfilename": path} for path in repo.files]
        self.reply({"id": found["name"], "sha": revision(repo), "private": repo.private, "siblings": siblings})

    def tree(self, repo, found):
        inside = f"{found['rest']}/".lstrip("/")
        files = [entry(path, data) for path, data in repo.files.items() if path.startswith(inside)]
        folders = {each["path"].rpartition("/")[0] for each in files} - {"", found["rest"]}
        if not files and inside:
            return self.reply({"error": "Entry not found"}, 404, {"X-Error-Code": "EntryNotFound"})
        if "recursive=true" not in self.path.lower():
            files = [each for each in files if "/" not in each["path"].removeprefix(inside)]
        return self.reply(files + [{"type": "directory", "path": path, "oid": "0" * 40} for path in folders])

    def paths_info(self, repo, found):
        self.reply([entry(path, data) for path, data in repo.files.items() if path in unquote(self.body.decode())])

    def preupload(self, repo, found):
        def mode(path):
            return "lfs" if path.endswith((".safetensors", ".parquet")) else "regular"

        files = json.loads(self.body)["files"]
        self.reply(
            {"files": [{"path": f["path"], "uploadMode": mode(f["path"]), "shouldIgnore": False} for f in files]}
        )

    def lfs(self, repo, found):
        wanted = json.loads(self.body)["objects"]
        self.reply(
            {"objects": [o | {"actions": {"upload": {"href": f"{self.server.url}/blobs/{o['oid']}"}}} for o in wanted]}
        )

    def commit(self, repo, found):
        if self.server.refusals:
            self.server.refusals -= 1
            return self.reply({"error": "Your storage is full"}, 403)
        for line in map(json.loads, self.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "header":
                repo.commits.append(value["summary"])
            elif key == "deletedFile":
                del repo.files[value["path"]]
            else:
                stored = self.server.blobs[value["oid"]] if key == "lfsFile" else base64.b64decode(value["content"])
                repo.files[value["path"]] = stored
        url = f"{self.server.url}/{found['name']}/commit/{revision(repo)}"
        return self.reply({"commitUrl": url, "commitOid": revision(repo)})

    def resolve(self, repo, found):
        headers, data = {"X-Repo-Commit": revision(repo)}, repo.files.get(found["rest"])
        if data is None:
            return self.reply({"error": "Entry not found"}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        self.server.downloads.append(found["rest"])
        return self.reply(data, headers=headers | {"ETag": f'"{hashlib.sha1(data).hexdigest()}"'})


@pytest.fixture
def hub(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("hub-client")) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
