"""A run on CIFAR pictures with the tiny checkpoint, whose concepts and classes hold markup."""

import json
import os

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open

from support.browser import admit, chromium, inspector
from support.common import ROOT, explain, sample_concepts, sample_images, save_images

ENCODER = ROOT / "crates/clip-embed/tests/golden/siglip"
CLASSES = ["<img src=x onerror=alert(1)>", "=bird & 'co'", 'cat "tom"']


class Run:
    """A run's files, from which the tests compute what a page should show."""

    def __init__(self, folder):
        self.folder = folder
        lines = (folder / "explanations.jsonl").read_text().splitlines()
        self.explanations = [json.loads(line) for line in lines]
        self.metrics = json.loads((folder / "metrics.json").read_text())
        with safe_open(folder / "model.safetensors", "np") as file:
            header = json.loads(file.metadata()["explain"])
            self.concepts, self.classes = header["concepts"], header["classes"]
            names = ("atoms", "weights", "bias", "image_mean")
            self.atoms, self.weights, self.bias, self.mean = map(file.get_tensor, names)

    def code(self, why):
        return {self.concepts.index(c["text"]): c["coefficient"] for c in why["concepts"]}

    def logits(self, code):
        return self.bias + sum(value * self.weights[atom] for atom, value in code.items())

    def where(self, test):
        return [index for index, why in enumerate(self.explanations) if test(why)]


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ.update(EXPLAIN_CACHE=str(home / "cache"), HF_HUB_OFFLINE="1")
    images = sample_images(400)
    labels = np.fromfile(ROOT / "data/cifar10-sample/test_batch.bin", np.uint8)[::3073][:400] % 3
    for label, name in enumerate(CLASSES):
        members = [images[index] for index in np.flatnonzero(labels == label)]
        save_images(members, home / "photos" / name)
    marked = [f"{text} <script>alert(1)</script>" for text in sample_concepts()[:30]]
    (home / "concepts.txt").write_text("\n".join(marked))
    encoder = f"encoder.model={ENCODER}"
    data = ["--images", home / "photos", "--concepts", home / "concepts.txt"]
    explain(*data, "--set", encoder, "--set", "coding.sparsity=5", "--out", home / "run")
    return Run(home / "run")


@pytest.fixture(scope="session")
def address(run):
    with inspector(run.folder) as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, address):
    page, faults = browser.new_page(base_url=address), []
    admit(page, address)
    page.on("dialog", faults.append)
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(address) or faults.append(request))
    yield page
    assert not faults and page.locator("main script, img[src=x]").count() == 0
    page.close()


@pytest.fixture
def small_run(run, tmp_path):
    """A seen run that a test may spoil. Every bluish training picture has a red corner."""
    home, rng = tmp_path / "my work", np.random.default_rng(0)
    for name, channel in {"bluish": 2, "greenish": 1, "reddish": 0}.items():
        pixels = rng.integers(70, 130, (45, 32, 32, 3), np.uint8)
        pixels[..., channel] += 5
        if name == "bluish":
            pixels[:30, :8, :16] = (255, 0, 0)
        images = [Image.fromarray(array) for array in pixels]
        save_images(images[:30], home / "set/train" / name)
        save_images(images[30:], home / "set/test" / name)
    (home / "concepts.txt").write_text(
        "a bottle cap\nfur\na long ridge of jagged snowy peaks\nglass\nwheels\nsand"
    )
    calibration = ROOT / "crates/explain/tests/frozen/v2/calibration.safetensors"
    keys = [f"--set=seen.calibration={calibration}", "--set=seen.threshold=0.1"]
    data = ["--images", home / "set", "--concepts", home / "concepts.txt"]
    explain(*data, "--encoder", ENCODER, *keys, "--out", home / "run")
    return Run(home / "run")


@pytest.fixture
def tab(browser):
    """Opens an address in a new tab of one browser."""
    context, faults = browser.new_context(), []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", faults.append)
        admit(page, address)
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert not faults
