"""The real encoder, on things pasted on a ground that nearly always gives their class away."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.common import BUILD, explain, sample_split

CLASSES, SIDE, THING = {"horse": 7, "truck": 9}, 224, 96


def paste(thing, ground, rng):
    """The picture, and the thing's box."""
    noise = Image.fromarray(rng.integers(0, 70, (14, 14), np.uint8)).resize((SIDE, SIDE))
    colour = [(40, 130, 30), (30, 70, 170)][ground]
    picture = Image.fromarray(np.asarray(noise)[..., None] + np.array(colour, np.uint8))
    x, y = (int(edge) for edge in rng.integers(SIDE - THING, size=2))
    picture.paste(thing.resize((THING, THING), Image.Resampling.BICUBIC), (x, y))
    return picture, np.array([x, y, x + THING, y + THING]) / SIDE


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The folder of a run, and each test picture's box."""
    home, rng, boxes = tmp_path_factory.mktemp("subject"), np.random.default_rng(0), {}
    for split, count, every in ("train", 30, 15), ("test", 16, 2):
        images, labels = sample_split(split)
        for usual, (name, label) in enumerate(CLASSES.items()):
            (home / split / name).mkdir(parents=True)
            for number, row in enumerate(np.flatnonzero(np.array(labels) == label)[:count]):
                against = number % every == 1
                path = home / split / name / f"{number}{'-against' * against}.png"
                picture, boxes[str(path)] = paste(images[row], usual ^ against, rng)
                picture.save(path)
    run = tmp_path_factory.mktemp("run")
    explain("--images", home, "--out", run)
    return run, boxes


def area(box):
    return np.prod(np.clip(np.subtract(box[2:], box[:2]), 0, None))


def test_boxes_and_maps_lie_on_the_thing_and_the_ground_does_not_decide(made):
    run, boxes = made
    whys = [json.loads(line) for line in (run / "explanations.jsonl").read_text().splitlines()]
    overlaps = []
    for why in whys:
        ours, true = why["box"], boxes[why["image"]]
        shared = area([*np.maximum(ours, true)[:2], *np.minimum(ours, true)[2:]])
        overlaps.append(shared / (area(ours) + area(true) - shared))
        for x, y in (part["point"] for part in why["concepts"]):
            assert ours[0] <= x <= ours[2] and ours[1] <= y <= ours[3]
    assert np.median(overlaps) > 0.5
    assert (
        np.mean([it["prediction"] == it["label"] for it in whys if "against" in it["image"]]) > 0.85
    )
    assert "Where it looks" in (run / "report.html").read_text()


def test_audit_reports_the_ground_and_doubts_no_picture_for_it(made):
    audit = json.loads(explain("audit", made[0], "--json"))
    found = audit["surroundings"]
    assert found["tell_the_class"] and found["accuracy"] > 0.85 and found["leans"] is False
    assert sum("against" in name for name in found["against"]) >= 3
    assert not [it for it in audit["labels"] if it["score"] > 0 and "against" in it["image"]]


def test_second_run_embeds_nothing(made, tmp_path):
    call = [BUILD / "explain", "--config", made[0] / "config.toml", "--out", tmp_path]
    assert (
        "embedding" not in subprocess.run(call, check=True, capture_output=True, text=True).stderr
    )
    assert (tmp_path / "model.safetensors").read_bytes() == (
        made[0] / "model.safetensors"
    ).read_bytes()
