"""A remote for a clone, behind the tests' HTTPS git server on loopback."""

import subprocess
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path


def commit_record(branch: str, number: int, files: Mapping[str, str], parent: str = "") -> str:
    """For git fast-import. The texts must be ASCII."""
    lines = [f"commit refs/heads/{branch}", f"committer A <a@example.com> {1_600_000_000 + number} +0000"]
    lines += ["data <<END", f"Change {number}", "END", *[f"from {parent}"] * bool(parent)]
    lines += [f"M 644 inline {path}\ndata {len(text)}\n{text}" for path, text in files.items()]
    return "\n".join(lines) + "\n"


class Upstream:
    def __init__(self, clone: Path, env: Mapping[str, str], branch: str) -> None:
        self.env, self.branch, self.commits = env, branch, 0
        self.folder = clone.with_name(f"{clone.name}.remote")
        self.folder.mkdir()
        self._git("clone", "--quiet", "--bare", "--shared", str(clone), ".")
        git_server = import_module("git_server")
        self.ca_file = self.folder / "ca.pem"
        git_server.AUTHORITY.cert_pem.write_to_path(self.ca_file)
        self.server = git_server.GitServer(self.folder.parent)
        self.url = f"{self.server.origin}/{self.folder.name}"

    def advance(self) -> None:
        self.commits += 1
        news = {"NEWS.txt": f"Release {self.commits}\n"}
        record = commit_record(self.branch, 10**9 + self.commits, news, f"refs/heads/{self.branch}^0")
        self._git("fast-import", "--quiet", stdin=record)

    def head(self) -> str:
        return self._git("rev-parse", self.branch).strip()

    def close(self) -> None:
        self.server.server_close()

    def _git(self, *words: str, stdin: str = "") -> str:
        return subprocess.check_output(["git", *words], cwd=self.folder, env=self.env, input=stdin, text=True)
