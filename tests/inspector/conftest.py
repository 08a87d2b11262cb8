"""Fixtures that train runs with the tiny checkpoint, serve them, and open them in Chromium."""

import os

import numpy as np
import pytest
from PIL import Image
from run_files import Run, seen_options

from support.browser import admit, chromium, inspector
from support.common import TINY_ENCODER, explain, sample_concepts, sample_split, save_images

# The names hold markup and quotes, so that a page which fails to escape them fails its test.
CLASSES = ["<img src=x onerror=alert(1)>", "=bird & 'co'", 'cat "tom"']


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A run on 400 CIFAR-10 pictures in three classes, which all tests share and none changes."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(EXPLAIN_CACHE=str(home / "cache"), HF_HUB_OFFLINE="1")

    images, cifar_labels = sample_split("test")
    labels = np.array(cifar_labels[:400]) % len(CLASSES)
    for label, name in enumerate(CLASSES):
        members = [images[index] for index in np.flatnonzero(labels == label)]
        save_images(members, home / "photos" / name)

    concepts = [f"{text} <script>alert(1)</script>" for text in sample_concepts()[:30]]
    (home / "concepts.txt").write_text("\n".join(concepts))

    data = ["--images", home / "photos", "--concepts", home / "concepts.txt"]
    settings = ["--set", f"encoder.model={TINY_ENCODER}", "--set", "coding.sparsity=5"]
    explain(*data, *settings, "--out", home / "run")
    return Run(home / "run")


@pytest.fixture(scope="session")
def address(run):
    """The address of an inspector that serves the shared run."""
    with inspector(run.folder) as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, address):
    """A tab on the shared run.

    The test fails if a script throws, a name is run as markup, or the page asks another server.
    """
    page = browser.new_page(base_url=address)
    admit(page, address)

    faults = []

    def note_foreign_request(request):
        if not request.url.startswith(address):
            faults.append(request)

    page.on("dialog", faults.append)
    page.on("pageerror", faults.append)
    page.on("request", note_foreign_request)

    yield page

    assert not faults
    assert page.locator("main script, img[src=x]").count() == 0
    page.close()


def write_tinted_noise(folder):
    """Write three classes of faintly tinted noise, each with 30 training and 15 test pictures."""
    rng = np.random.default_rng(0)
    for name, channel in {"bluish": 2, "greenish": 1, "reddish": 0}.items():
        pixels = rng.integers(70, 130, (45, 32, 32, 3), np.uint8)
        pixels[..., channel] += 5
        if name == "bluish":
            pixels[:30, :8, :16] = (255, 0, 0)

        images = [Image.fromarray(array) for array in pixels]
        save_images(images[:30], folder / "train" / name)
        save_images(images[30:], folder / "test" / name)


@pytest.fixture
def small_run(run, tmp_path):
    """A run of the `seen` method that belongs to one test, which may change it.

    Every bluish training picture has a red corner, which is a shortcut for the audit to find.
    This fixture asks for `run` because that one sets the environment variables.
    """
    home = tmp_path / "my work"
    write_tinted_noise(home / "set")

    explain("--images", home / "set", *seen_options(home), "--out", home / "run")
    return Run(home / "run")


@pytest.fixture
def tab(browser):
    """A function that opens an address in a new tab. The tabs share their cookies and storage."""
    context = browser.new_context()
    faults = []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", faults.append)
        admit(page, address)
        page.goto(address)
        return page

    yield open_tab

    context.close()
    assert not faults
