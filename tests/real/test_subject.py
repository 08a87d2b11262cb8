"""Tests that the real encoder finds a picture's subject, and is not misled by its background.

Horses and trucks are pasted on green or blue. In training, the colour nearly always gives the
class away. A picture on the other class's colour has "against" in its name.
"""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.common import BUILD, explain, read_explanations, sample_split

CIFAR_LABELS = {"horse": 7, "truck": 9}
BACKGROUNDS = [(40, 130, 30), (30, 70, 170)]
PICTURE_SIDE = 224
SUBJECT_SIDE = 96


@dataclass
class PastedRun:
    """A run's folder, and the true box of the subject for each picture's path."""

    folder: Path
    boxes: dict[str, np.ndarray]


def paste(subject, colour, rng):
    """Paste the subject on a mottled colour. Return the picture, and the box from 0 to 1."""
    coarse_noise = Image.fromarray(rng.integers(0, 70, (14, 14), np.uint8))
    noise = np.asarray(coarse_noise.resize((PICTURE_SIDE, PICTURE_SIDE)))
    picture = Image.fromarray(noise[..., None] + np.array(colour, np.uint8))

    x, y = rng.integers(PICTURE_SIDE - SUBJECT_SIDE, size=2).tolist()
    picture.paste(subject.resize((SUBJECT_SIDE, SUBJECT_SIDE), Image.Resampling.BICUBIC), (x, y))

    box = np.array([x, y, x + SUBJECT_SIDE, y + SUBJECT_SIDE]) / PICTURE_SIDE
    return picture, box


def write_split(home, split, rng, per_class, against_one_in):
    """Write one split's pictures, and return their subjects' boxes by path."""
    images, labels = sample_split(split)
    boxes = {}

    for class_index, (name, label) in enumerate(CIFAR_LABELS.items()):
        folder = home / split / name
        folder.mkdir(parents=True)

        rows = np.flatnonzero(np.array(labels) == label)[:per_class]
        for number, row in enumerate(rows):
            is_against = number % against_one_in == 1
            colour = BACKGROUNDS[1 - class_index if is_against else class_index]
            picture, box = paste(images[row], colour, rng)

            path = folder / (f"{number}-against.png" if is_against else f"{number}.png")
            picture.save(path)
            boxes[str(path)] = box

    return boxes


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("subject")
    rng = np.random.default_rng(0)
    boxes = write_split(home, "train", rng, per_class=30, against_one_in=15)
    boxes |= write_split(home, "test", rng, per_class=16, against_one_in=2)

    folder = tmp_path_factory.mktemp("run")
    explain("--images", home, "--out", folder)
    return PastedRun(folder, boxes)


def area(box):
    return np.prod(np.clip(np.subtract(box[2:], box[:2]), 0, None))


def intersection_over_union(first, second):
    top_left = np.maximum(first, second)[:2]
    bottom_right = np.minimum(first, second)[2:]
    intersection = area([*top_left, *bottom_right])
    return intersection / (area(first) + area(second) - intersection)


def test_boxes_and_maps_lie_on_the_thing_and_the_ground_does_not_decide(run):
    explanations = read_explanations(run.folder)

    overlaps = []
    for explanation in explanations:
        true_box = run.boxes[explanation["image"]]
        overlaps.append(intersection_over_union(explanation["box"], true_box))

        left, top, right, bottom = explanation["box"]
        for concept in explanation["concepts"]:
            x, y = concept["point"]
            assert left <= x <= right
            assert top <= y <= bottom
    assert np.median(overlaps) > 0.5

    against = [picture for picture in explanations if "against" in picture["image"]]
    assert np.mean([picture["prediction"] == picture["label"] for picture in against]) > 0.85
    assert "Where the model looks" in (run.folder / "report.html").read_text()


def test_audit_reports_the_ground_and_doubts_no_picture_for_it(run):
    audit = json.loads(explain("audit", run.folder, "--json"))

    surroundings = audit["surroundings"]
    assert surroundings["tell_the_class"]
    assert surroundings["accuracy"] > 0.85
    assert surroundings["leans"] is False
    assert sum("against" in name for name in surroundings["against"]) >= 3

    doubted = [entry["image"] for entry in audit["labels"] if entry["score"] > 0]
    assert not [name for name in doubted if "against" in name]


def test_second_run_embeds_nothing(run, tmp_path):
    command = [BUILD / "explain", "--config", run.folder / "config.toml", "--out", tmp_path]
    progress = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "embedding" not in progress

    first_model = (run.folder / "model.safetensors").read_bytes()
    assert (tmp_path / "model.safetensors").read_bytes() == first_model
