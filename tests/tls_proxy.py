"""A reverse proxy on loopback that ends TLS, as a tunnel does."""

import base64
import hashlib
import http.client
import shutil
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from mcp_client import PATIENCE


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


class _Forwarder(QuietHandler):
    def handle(self):
        with suppress(OSError):  # Browsers open connections that they never use.
            super().handle()

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "X-Forwarded-Proto": "https", "X-Forwarded-For": self.client_address[0]}
        with closing(
            http.client.HTTPConnection("127.0.0.1", self.server.upstream_port, PATIENCE)
        ) as upstream:
            upstream.request(self.command, self.path, body or None, headers)
            response = upstream.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("connection", "transfer-encoding"):
                    self.send_header(name, value)
            self.end_headers()
            shutil.copyfileobj(response, self.wfile)

    do_GET = do_POST = do_DELETE = forward


class TlsProxy(ThreadingHTTPServer):
    """Set `upstream_port` before the first request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate = authority.issue_cert("127.0.0.1")
        certificate.configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.origin = f"https://127.0.0.1:{self.server_port}"
        self.trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        authority.configure_trust(self.trust)
        key = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes()).public_key()
        digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        self.key_pin = base64.b64encode(digest).decode()
