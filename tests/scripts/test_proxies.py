"""A model downloads through each kind of proxy on loopback, to a disk without locks."""

import base64
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.common import BUILD, ROOT

MODEL = ROOT / "crates/clip-embed/tests/golden/siglip"

# The login holds characters that must be escaped in a proxy's address.
USER = b"me@work"
PASSWORD = b"p:ss/1"
ESCAPED_USER = "me%40work"
ESCAPED_PASSWORD = "p%3Ass%2F1"

# These are a SOCKS 5 server's replies, as RFC 1928 and RFC 1929 define them.
SOCKS_ASK_FOR_PASSWORD = b"\5\2"
SOCKS_LOGIN_ACCEPTED = b"\1\0"
SOCKS_CONNECTED = b"\5\0\0\1" + bytes(6)


class Proxy(BaseHTTPRequestHandler):
    """A proxy that demands a login, and then answers as the hub would."""

    is_tunnel_open = False

    def handle(self):
        if self.server.kind == "socks5h":
            self.open_socks_tunnel()
        super().handle()

    def open_socks_tunnel(self):
        """Check the client's login, and that it leaves the hub's name for the proxy to resolve."""
        self.rfile.read(1)  # This is the protocol's version.
        self.read_socks_field()  # This lists the ways in which the client can log in.
        self.wfile.write(SOCKS_ASK_FOR_PASSWORD)

        self.rfile.read(1)  # This is the version of the login exchange.
        assert self.read_socks_field() == USER
        assert self.read_socks_field() == PASSWORD
        self.wfile.write(SOCKS_LOGIN_ACCEPTED)

        self.rfile.read(4)  # These give the command and the type of the address.
        assert self.read_socks_field() == b"hub.invalid"
        self.rfile.read(2)  # This is the port.
        self.wfile.write(SOCKS_CONNECTED)
        self.is_tunnel_open = True

    def read_socks_field(self):
        """Read a field whose first byte gives its length."""
        length = self.rfile.read(1)[0]
        return self.rfile.read(length)

    def has_logged_in(self):
        login = "Basic " + base64.b64encode(USER + b":" + PASSWORD).decode()
        return self.is_tunnel_open or self.headers["Proxy-Authorization"] == login

    def do_CONNECT(self):
        self.is_tunnel_open = self.has_logged_in() and self.path == "hub.invalid:80"
        self.send_response(200 if self.is_tunnel_open else 407)
        self.end_headers()
        self.handle_one_request()

    def do_GET(self):
        file = MODEL / self.path.rsplit("/", 1)[1]
        body = file.read_bytes() if file.exists() else b""

        status = 200 if body else 404
        self.send_response(status if self.has_logged_in() else 407)
        self.send_header("X-Repo-Commit", "c0ffee")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()

        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


def make_certificate(folder):
    """Write a self-signed certificate for localhost to `cert`, and its key to `key`."""
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost"
        " -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
    )
    subprocess.run(command.split(), cwd=folder, check=True)


def build_library_without_locks(folder):
    """Build a library that makes every file lock fail when it is preloaded, and return its path."""
    (folder / "nolock.c").write_text("#include <errno.h>\nint flock() {errno = ENOSYS; return -1;}")
    command = ["cc", "-shared", "-fPIC", "-o", "nolock.so", "nolock.c"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "nolock.so"


def embed_through(proxy_address, folder, preloaded_library):
    """Embed a text with a model that only the proxy can supply, and return the exit status."""
    (folder / "texts.txt").write_text("fur")
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "HF_ENDPOINT": "http://hub.invalid",
        "ALL_PROXY": proxy_address,
        "SSL_CERT_FILE": "cert",
        "LD_PRELOAD": str(preloaded_library),
    }
    arguments = ["embed", "--encoder", "tiny/model", "--texts", "texts.txt", "--out", "x.npy"]
    return subprocess.run([f"{BUILD}/explain", *arguments], cwd=folder, env=variables).returncode


@pytest.mark.parametrize("kind", ["http", "https", "socks5h"])
def test_download_logs_in_to_the_proxy_and_needs_no_locks(kind, tmp_path):
    make_certificate(tmp_path)
    library = build_library_without_locks(tmp_path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.kind = kind
        if kind == "https":
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()

        host = "localhost" if kind == "https" else "127.0.0.1"
        location = f"{host}:{server.server_port}"

        # The SOCKS server asserts that the password is right, so it is not sent a wrong one.
        if kind != "socks5h":
            wrong_login = f"{kind}://{ESCAPED_USER}:wrong@{location}"
            assert embed_through(wrong_login, tmp_path, library) == 1

        right_login = f"{kind}://{ESCAPED_USER}:{ESCAPED_PASSWORD}@{location}"
        assert embed_through(right_login, tmp_path, library) == 0
        server.shutdown()
