"""What most scripts and tests need: the built program, its output, and the CIFAR-10 sample."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
SAMPLE = ROOT / "data/cifar10-sample"

# This checkpoint has random weights, and is small enough to embed a test's pictures at once.
TINY_ENCODER = ROOT / "crates/clip-embed/tests/golden/siglip"

# The program knows these encoders by a short name. Each has a hub id and a fixed revision.
PINNED = {
    "siglip": ("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    "siglip2": ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"),
}

# A CIFAR-10 record is one byte for the label, and then a plane of pixels for each colour.
CIFAR_RECORD_BYTES = 1 + 3 * 32 * 32

# One picture's explanation, with the fields that `explain predict --json` prints.
Explanation = dict[str, Any]


def explain(*arguments: object) -> str:
    """Run the program that `cargo build` made, and return what it printed."""
    command = [str(part) for part in (BUILD / "explain", *arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def embed(scratch: Path, *arguments: object) -> np.ndarray:
    """Run `explain embed`, and return a row for each picture or text."""
    explain("embed", *arguments, "--out", scratch / "embedded.npy")
    return np.asarray(np.load(scratch / "embedded.npy"))


def predict(model: Path, pictures: Path, *options: object) -> list[Explanation]:
    """Run `explain predict`, and return an explanation for each picture."""
    output = explain("predict", "--json", *options, "--model", model, pictures)
    return [json.loads(line) for line in output.splitlines()]


def read_explanations(run: Path) -> list[Explanation]:
    """Read the explanations of a run's test pictures."""
    lines = (run / "explanations.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def read_metrics(run: Path) -> Any:
    return json.loads((run / "metrics.json").read_text())


def model_folder(name: str = "siglip2") -> Path:
    """Download an encoder by its short name or hub id with Python's client, for the peers."""
    # The import is slow, and most callers of this module never need it.
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.model", "*.safetensors"]
    model, revision = PINNED.get(name, (name, "main"))
    return Path(snapshot_download(model, revision=revision, allow_patterns=patterns))


def sample_split(split: str) -> tuple[list[Image.Image], list[int]]:
    """Return the CIFAR-10 sample's "train" or "test" pictures, and their labels."""
    name = "test_batch.bin" if split == "test" else "data_batch_1.bin"
    records = np.fromfile(SAMPLE / name, np.uint8).reshape(-1, CIFAR_RECORD_BYTES)

    pixels = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    images = [Image.fromarray(image) for image in pixels]
    return images, records[:, 0].tolist()


def sample_images(count: int) -> list[Image.Image]:
    """Return the first test pictures of the CIFAR-10 sample."""
    images, _ = sample_split("test")
    return images[:count]


def draw_photographs(folder: Path, count: int) -> list[Path]:
    """Choose JPEG files from anywhere under a folder, at random but the same ones each time."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    order = np.random.default_rng(0).permutation(len(files))
    return [files[index] for index in order[:count]]


def read_list(path: Path) -> list[str]:
    """Read a list of concepts, without its comments and blank lines."""
    return [line for line in path.read_text().splitlines() if line and not line.startswith("# ")]


def sample_concepts() -> list[str]:
    """Return the parts, textures and settings of the CIFAR-10 list, without its broader words."""
    return read_list(ROOT / "concepts/cifar10.txt")[:200]


def save_sample_concepts(folder: Path) -> Path:
    """Write `sample_concepts` to a file in the folder, and return the file."""
    path = folder / "concepts.txt"
    path.write_text("\n".join(sample_concepts()))
    return path


def save_images(images: list[Image.Image], folder: Path) -> Path:
    """Write numbered PNG files, whose names sort in the list's order, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        image.save(folder / f"{index:05}.png")

    return folder


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale each vector along the last axis to a length of 1."""
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True))
