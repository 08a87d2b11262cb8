"""Made-up photographs, and a run of the built command on them. No test uses the network."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import TINY_OPTIONS, command
from PIL import Image


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder for the whole session, which also holds the embedding cache."""
    folder = tmp_path_factory.mktemp("home")
    os.environ.update(EXPLAIN_CACHE=str(folder / "cache"), HF_HUB_OFFLINE="1")
    return folder


@pytest.fixture(scope="session")
def photos(home: Path) -> Path:
    """A folder for each of three colours, with 40 noisy pictures named from `00.png` on."""
    rng = np.random.default_rng(0)

    for channel, colour in enumerate(["red", "green", "blue"]):
        folder = home / "photos" / colour
        folder.mkdir(parents=True)

        for index in range(40):
            pixels = rng.integers(0, 160, (20, 24, 3), np.uint8)
            pixels[..., channel] += 90
            Image.fromarray(pixels).save(folder / f"{index:02}.png")

    return home / "photos"


@pytest.fixture(scope="session")
def run(home: Path, photos: Path) -> Path:
    """The folder of a run on `photos`."""
    command("--images", photos, "--out", home / "run", *TINY_OPTIONS)
    return home / "run"
