"""Downloads through each kind of proxy on loopback, to a disk without locks."""

import base64
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.common import BUILD, ROOT

MODEL = ROOT / "crates/clip-embed/tests/golden/siglip"
USER, PASSWORD = b"me@work", b"p:ss/1"


class Proxy(BaseHTTPRequestHandler):
    """It plays the hub too, once its client has logged in."""

    is_inside = False

    def handle(self):
        if self.server.kind == "socks5h":
            read = self.rfile.read
            read(read(2)[1])
            self.wfile.write(b"\5\2")
            assert (read(read(2)[1]), read(read(1)[0])) == (USER, PASSWORD)
            self.wfile.write(b"\1\0")
            assert read(read(5)[4] + 2)[:-2] == b"hub.invalid"
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            self.is_inside = True
        super().handle()

    def has_logged_in(self):
        login = "Basic " + base64.b64encode(USER + b":" + PASSWORD).decode()
        return self.is_inside or self.headers["Proxy-Authorization"] == login

    def do_CONNECT(self):
        self.is_inside = self.has_logged_in() and self.path == "hub.invalid:80"
        self.send_response(200 if self.is_inside else 407)
        self.end_headers()
        self.handle_one_request()

    def do_GET(self):
        file = MODEL / self.path.rsplit("/", 1)[1]
        body = file.read_bytes() if file.exists() else b""
        self.send_response(407 if not self.has_logged_in() else 200 if body else 404)
        self.send_header("X-Repo-Commit", "c0ffee")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET


@pytest.mark.parametrize("kind", ["http", "https", "socks5h"])
def test_download_logs_in_to_the_proxy_and_needs_no_locks(kind, tmp_path):
    def run(command, **variables):
        return subprocess.run(command, cwd=tmp_path, shell=True, **variables).returncode

    names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    names += " -addext basicConstraints=CA:FALSE"
    assert run(f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert {names}") == 0
    (tmp_path / "nolock.c").write_text(
        "#include <errno.h>\nint flock() {errno = ENOSYS; return -1;}"
    )
    assert run("cc -shared -fPIC -o nolock.so nolock.c") == 0
    (tmp_path / "texts.txt").write_text("fur")
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.kind = kind
        if kind == "https":
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = "localhost" if kind == "https" else "127.0.0.1"
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "HF_ENDPOINT": "http://hub.invalid",
            "SSL_CERT_FILE": "cert",
            "LD_PRELOAD": str(tmp_path / "nolock.so"),
        }
        command = f"{BUILD}/explain embed --encoder tiny/model --texts texts.txt --out x.npy"
        for password, code in (("wrong", 1), ("p%3Ass%2F1", 0))[kind == "socks5h" :]:
            proxy = f"{kind}://me%40work:{password}@{host}:{server.server_port}"
            assert run(command, env={**variables, "ALL_PROXY": proxy}) == code
        server.shutdown()
