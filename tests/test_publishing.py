"""The commands in docs/space.md, run with the real `hf` client against a stand-in for the Hub."""

import base64
import json
import os
import re
import shutil
import subprocess
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import ROOT

SPACE = "someone/symlink_metric"
COMMITTED = {
    ".gitignore": "ignored.txt\n",
    "README.md": "---\nsdk: gradio\n---\n",
    "app.py": "print('the page')\n",
    "examples/data/gold.json": "{}\n",
}
LYING_AROUND = [
    *(".env", "venv/lib/site.py", "private/patients.jsonl", "report.html", "ignored.txt"),
    "examples/data/errors.csv",
]


class Hub(BaseHTTPRequestHandler):
    """The calls that publishing makes, for one Space whose `files` the server keeps."""

    def do_GET(self):
        if self.path.startswith(f"/api/spaces/{SPACE}/tree/main"):
            self.answer(
                [{"type": "file", "path": p, "size": 1, "oid": "0"} for p in self.server.files]
            )
        else:
            self.send_error(404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        url = f"http://{self.headers['Host']}/spaces/{SPACE}"
        if self.path in ("/api/repos/create", "/api/validate-yaml"):
            self.answer({"url": url})
        elif self.path == f"/api/spaces/{SPACE}/preupload/main":
            wanted = {"uploadMode": "regular", "shouldIgnore": False}
            self.answer({"files": [file | wanted for file in json.loads(body)["files"]]})
        elif self.path == f"/api/spaces/{SPACE}/commit/main":
            for line in body.splitlines():
                self.apply(**json.loads(line))
            self.answer({"commitUrl": f"{url}/commit/{'0' * 40}", "commitOid": "0" * 40})
        else:
            self.send_error(404)

    def apply(self, key, value):
        if key == "file":
            self.server.files[value["path"]] = base64.b64decode(value["content"]).decode()
        elif key == "deletedFile":
            del self.server.files[value["path"]]

    def answer(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def checkout(tmp_path):
    """A repository with private things in its history, its index and its working folder."""
    folder = tmp_path / "my checkout"

    def write(files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def git(*arguments):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *author, *arguments], cwd=folder, check=True, capture_output=True)

    write(COMMITTED | {"removed.txt": "private"})
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    git("rm", "removed.txt")
    git("commit", "-m", "Remove a file")
    write(dict.fromkeys([*LYING_AROUND, "staged.txt", "app.py"], "private"))
    write({".git/info/exclude": "private/\n"})
    git("add", "staged.txt")
    return folder


def publish(folder, hub, scratch):
    """Paste the documented commands into a shell, which goes on after one that fails."""
    page = (ROOT / "docs" / "space.md").read_text("utf-8")
    (commands,) = re.findall(r"```bash\nhf auth login\n(.*?)```", page, re.DOTALL)
    environment = {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_TOKEN": "stand-in",  # in place of the login, which asks questions
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    }
    return subprocess.run(
        ["bash", "-c", commands.replace("<owner>/symlink_metric", SPACE)],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_the_space_gets_the_last_commit_and_nothing_else(checkout, hub, tmp_path):
    hub.files.update({"app.py": "an earlier version", "old/module.py": "since removed"})
    done = publish(checkout, hub, tmp_path)
    assert done.returncode == 0, done.stderr
    assert hub.files == COMMITTED


@pytest.mark.parametrize("mistake", ["no repository", "a subfolder"])
def test_the_wrong_folder_leaves_the_space_as_it_was(checkout, hub, tmp_path, mistake):
    hub.files.update(COMMITTED)
    if mistake == "no repository":
        shutil.rmtree(checkout / ".git")
    else:
        checkout /= "examples"
    done = publish(checkout, hub, tmp_path)
    assert done.returncode != 0 and "repository '.' does not exist" in done.stderr
    assert hub.files == COMMITTED
