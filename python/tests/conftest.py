"""A run of the built command on made-up photographs, with the tiny checkpoint and no network."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/explain"


@pytest.fixture(scope="session")
def tiny():
    return ROOT / "crates/clip-embed/tests/golden/siglip"


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    os.environ.update(EXPLAIN_CACHE=str(folder / "cache"), HF_HUB_OFFLINE="1")
    return folder


@pytest.fixture(scope="session")
def command():
    def run(*arguments):
        call = [str(part) for part in (PROGRAM, *arguments)]
        return subprocess.run(call, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run


@pytest.fixture(scope="session")
def photos(home):
    rng = np.random.default_rng(0)
    for channel, name in enumerate(["red", "green", "blue"]):
        (home / "photos" / name).mkdir(parents=True)
        for index in range(40):
            pixels = rng.integers(0, 160, (20, 24, 3), np.uint8)
            pixels[..., channel] += 90
            Image.fromarray(pixels).save(home / "photos" / name / f"{index:02}.png")
    return home / "photos"


@pytest.fixture(scope="session")
def settings(tiny):
    concepts = ROOT / "concepts/cifar10.txt"
    return ["--set", f"encoder.model={tiny}", "--set", f"concepts.file={concepts}"]


@pytest.fixture(scope="session")
def run(home, command, photos, settings):
    command("--images", photos, "--out", home / "run", *settings)
    return home / "run"
