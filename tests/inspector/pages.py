"""Helpers that read the inspector's pages and act on them."""

import json
import shlex
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from support.browser import fetch

# A step that trains or embeds may take this many milliseconds on a busy machine.
SLOW = 60_000


def training_path(address, position):
    """Return the path of the training picture at this position in the list, which is by name."""
    listed = []
    page_number = 0
    while len(listed) <= position:
        page_number += 1
        listed += json.loads(fetch(f"{address}/api/training?page={page_number}"))["images"]
    return f"training/{listed[position]['number']}"


def numbers(page, selector):
    """Read the matching elements as numbers, which may have a typeset minus or a percent sign."""
    texts = page.locator(selector).all_inner_texts()
    return [float(text.replace("−", "-").rstrip("%")) for text in texts if text]


def tiles(page, within="main"):
    """Return the indices of the pictures that are shown as thumbnails, in the page's order."""
    links = page.locator(f"{within} .tile").evaluate_all("all => all.map(a => a.pathname)")
    return [int(link.rsplit("/")[-1]) for link in links]


def overflow(page):
    """Return the number of pixels by which the page is wider than its window."""
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


@contextmanager
def redrawing(page):
    """Wait, at the end of the block, until the redraw that the block has caused is finished."""
    yield
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")


def refit(page, ban=None):
    """Refit on the Fix page and wait for the result. `ban` replaces the banned concepts first."""
    if ban is not None:
        page.fill("[name=exclude]", ban)

    page.get_by_role("button", name="Refit").click()
    expect(page.locator("#refit .primary")).to_be_enabled(timeout=SLOW)


def start_held_refit(page):
    """Start a refit, but keep its requests from the server. Return the list that collects them."""
    held = []
    page.route("**/api/refit*", lambda route: held.append(route))
    with page.expect_request("**/api/refit*"):
        page.get_by_role("button", name="Refit").click()

    return held


def save(page):
    """Save the refitted run, and return its folder from the command that the page suggests."""
    page.click("#save")
    program, command, folder = shlex.split(page.inner_text("#saved code", timeout=SLOW))
    assert (program, command) == ("explain", "serve")
    return Path(folder)


def download(page, kind):
    """Save the explanation on a picture's page as "JSON", "SVG" or "PNG"."""
    with page.expect_download() as started:
        page.get_by_role("link", name=kind, exact=True).click()

    return started.value


def download_json(page):
    return json.loads(download(page, "JSON").path().read_text())


def port_of(address):
    return address.rsplit(":")[-1]
