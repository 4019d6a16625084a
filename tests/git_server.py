"""A real `git http-backend` behind HTTPS on loopback, and a clone that is pinned to it."""

import base64
import gzip
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from harness import GIT_ENV, Repo
from trees import tree

SYNCABLE = ["read", "search", "git", "sync"]
TOKEN = "tok-7f3a9c1e5b"
AUTHORITY = trustme.CA()


def basic(token, user="x-access-token"):
    return "Basic " + base64.b64encode(f"{user}:{token}".encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append((self.path, self.headers["Authorization"]))
        server.asked.set()
        server.flowing.wait()
        if server.redirect:
            self._reply(302, [f"Location: {server.redirect}{self.path}"])
        elif server.authorization not in (None, self.headers["Authorization"]):
            self._reply(401, ['WWW-Authenticate: Basic realm="git"'])
        else:
            self._backend(gzip.decompress(body) if self.headers["Content-Encoding"] else body)

    do_POST = do_GET

    def _backend(self, body):
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        done = subprocess.run(["git", "http-backend"], env=GIT_ENV | request, input=body, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = head.decode().split("\r\n")
        status = next((int(line.split()[1]) for line in headers if line.startswith("Status:")), 200)
        self._reply(status, headers, content)

    def _reply(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in (
            dict(line.split(": ", 1) for line in headers) | {"Content-Length": len(content)}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class GitServer(ThreadingHTTPServer):
    """Serves the repositories in `folder`. It stalls while `flowing` is clear."""

    def __init__(self, folder, certified="127.0.0.1"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.origin = f"https://127.0.0.1:{self.server_port}"
        self.authorization = self.redirect = None
        self.connections = 0
        self.requests = []  # Each one's path and Authorization header.
        self.asked, self.flowing = threading.Event(), threading.Event()
        self.flowing.set()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        AUTHORITY.issue_cert(certified).configure_cert(self._tls)
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def finish_request(self, request, client_address):
        self.connections += 1
        try:
            with self._tls.wrap_socket(request, server_side=True) as secured:
                super().finish_request(secured, client_address)
        except OSError:
            pass  # The client gave up, or refused the certificate.

    def server_close(self):
        self.flowing.set()
        self.shutdown()
        super().server_close()


class Pinned:
    """`upstream` behind the server, and `local`, the operator's checkout, served as a project."""

    def __init__(self, machine, server):
        self.machine = machine
        self.server = server
        self.upstream = Repo(server.folder / "upstream", init=False)
        self.local = None
        self.ca_file = machine.home / "ca.pem"
        AUTHORITY.cert_pem.write_to_path(self.ca_file)

    def clone(self, *flags, name="shop"):
        self.local = Repo(self.server.folder / name, init=False)
        self.local.git("clone", "--quiet", "--template=", *flags, self.upstream.root.as_uri(), ".")
        return self.local

    def settings(self, **sync):
        """The project's `sync` table. None leaves a key out."""
        sync = {"url": f"{self.server.origin}/upstream", "ca_file": str(self.ca_file), **sync}
        return {key: value for key, value in sync.items() if value is not None}

    def serve(self, sync=None, **project):
        project = {"permissions": SYNCABLE, "sync": self.settings(**sync or {}), **project}
        self.served = self.machine.serve(self.local.root, **project)
        return self.served

    def syncs(self, status="", **arguments):
        """A fast-forward, after which the operator's own git reports `status` and no damage."""
        answer = self.served.call("git_sync_fast_forward", **arguments)
        assert answer["sha"] == self.upstream.git("rev-parse", "HEAD") == self.local.git("rev-parse", "HEAD")
        assert self.leftovers() == []
        assert self.local.git("status", "--porcelain") == status
        self.local.git("fsck", "--strict")
        return answer

    def refuses(self, *named, code="SYNC_REFUSED", tool="git_sync_fast_forward", **arguments):
        before = self._checkout()
        answer = self.served.call(tool, **arguments)
        assert answer.code == code, answer.text
        assert [word for word in named if word not in answer.text] == [], answer.text
        assert str(self.server.folder) not in answer.text
        assert self._checkout() == before
        return answer

    def leftovers(self):
        names = ("*.lock", "*.keep", "tmp_*")
        return [path for name in names for path in self.server.folder.glob(f"*/.git/**/{name}")]

    def _checkout(self):
        """Everything but what a fetch alone may write."""
        fetched = (".git/objects/", ".git/refs/remotes/", ".git/logs/refs/remotes/")
        return {path: entry for path, entry in tree(self.local.root).items() if not path.startswith(fetched)}
