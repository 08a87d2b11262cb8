"""Starts the inspector, and the system's Chromium to look at it."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import Request, urlopen

from playwright.sync_api import Browser, Page, sync_playwright

from support.common import BUILD

TOKEN = "for-this-test"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def serving(
    *arguments: object,
    port: object = 0,
    token: str = TOKEN,
    program: Path = BUILD / "explain",
    verb: str = "serve",
) -> Iterator[tuple["subprocess.Popen[str]", str]]:
    """Start `explain serve`, and yield its process and address. Port 0 means any free port."""
    command = [str(part) for part in (program, verb, *arguments, "--port", port)]
    command += ["--token", token]

    # Python ignores SIGXFSZ, and the server inherits that. A limit on the size of files then makes
    # its writes fail, as on a full disk, and does not kill it.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, restore_signals=False
    ) as server:
        try:
            assert server.stdout
            # The second word that the server prints is its address, followed by a path.
            url = server.stdout.readline().split()[1]
            address, _, _ = url.rpartition("/")
            yield server, address
        finally:
            server.kill()


def labelling(
    *arguments: object, port: object = 0
) -> AbstractContextManager[tuple["subprocess.Popen[str]", str]]:
    """Start `explain label`, as `serving` starts `explain serve`."""
    return serving(*arguments, port=port, verb="label")


def fetch(url: str, body: bytes | None = None) -> bytes:
    """Send a request with the token. It is a POST if it has a body, and a GET otherwise."""
    return bytes(urlopen(Request(url, body, HEADERS)).read())


def admit(page: Page, address: str) -> None:
    """Log the page's browser in. The server answers any address with the token with a cookie."""
    page.request.get(urljoin(address, f"/script.js?token={TOKEN}"))


@contextmanager
def inspector(run: Path) -> Iterator[str]:
    """Serve a run, and yield the inspector's address."""
    with serving(run) as (_, address):
        yield address


@contextmanager
def chromium() -> Iterator[Browser]:
    """Start the system's Chromium, so that Playwright need not download a browser."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
