"""Starts the inspector, and the system's Chromium to look at it."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from common import BUILD


@contextmanager
def serving(*arguments: object, port: object = 0) -> Iterator[tuple["subprocess.Popen[str]", str]]:
    """Start `explain serve`, on a free port unless one is named, and give it with its address."""
    command = [str(part) for part in (BUILD / "explain", "serve", *arguments, "--port", port)]
    # It inherits Python's deafness to SIGXFSZ, so that a limit on files acts as a full disk.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, restore_signals=False
    ) as server:
        try:
            assert server.stdout
            yield server, server.stdout.readline().split()[1].rstrip("/")
        finally:
            server.terminate()


@contextmanager
def inspector(run: Path) -> Iterator[str]:
    with serving(run) as (_, address):
        yield address


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
