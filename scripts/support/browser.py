"""Starts the inspector, and the system's Chromium to look at it."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import Request, urlopen

from playwright.sync_api import Browser, Page, sync_playwright

from support.common import BUILD

TOKEN = "for-this-test"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def serving(
    *arguments: object, port: object = 0, token: str = TOKEN
) -> Iterator[tuple["subprocess.Popen[str]", str]]:
    """Start `explain serve`, on a free port unless one is named, and give it with its address."""
    command = [str(part) for part in (BUILD / "explain", "serve", *arguments, "--port", port)]
    command += ["--token", token]
    # It inherits Python's deafness to SIGXFSZ, so that a limit on files acts as a full disk.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, restore_signals=False
    ) as server:
        try:
            assert server.stdout
            yield server, server.stdout.readline().split()[1].rpartition("/")[0]
        finally:
            server.kill()


def fetch(url: str, body: bytes | None = None) -> bytes:
    return bytes(urlopen(Request(url, body, HEADERS)).read())


def admit(page: Page, address: str) -> None:
    """Give the page's browser the cookie."""
    page.request.get(urljoin(address, f"/script.js?token={TOKEN}"))


@contextmanager
def inspector(run: Path) -> Iterator[str]:
    with serving(run) as (_, address):
        yield address


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
