"""Scores named things by COCO's own labels, and pastes its things on plain backgrounds."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from support import common

LARGE = 0.02
NEVER_A_SUBJECT = {"person", "dining table", "chair", "car", "bowl", "bench", "cup"}
SIDE, PASTED_SIDE = 224, 96

Box = list[float]
# For each picture's file name, each thing with its boxes from 0 to 1.
Truth = dict[str, dict[str, list[Box]]]
# For each picture's file name, each named word with its peak, if it has one.
Named = dict[str, dict[str, list[float] | None]]


def read(sets: Path) -> Truth:
    truth: Truth = {}
    for name, things in json.loads((sets / "coco-truth.json").read_text()).items():
        truth[name] = {}
        for entry in things:
            truth[name].setdefault(entry["thing"], []).append(entry["box"])
    return truth


def area(boxes: list[Box]) -> float:
    return max((right - left) * (bottom - top) for left, top, right, bottom in boxes)


def subject(things: dict[str, list[Box]]) -> str | None:
    """The largest thing, which any method names."""
    sizes = [(area(boxes), name) for name, boxes in things.items() if name not in NEVER_A_SUBJECT]
    return max(sizes)[1] if sizes and max(sizes)[0] > LARGE else None


@dataclass
class Score:
    named: int = 0
    there: int = 0
    large: int = 0
    large_named: int = 0
    peaks: int = 0
    peaks_on_thing: int = 0


def score(named: Named, truth: Truth, listed: set[str], *, skip_subject: bool = True) -> Score:
    total = Score()
    for picture, words in named.items():
        things = truth[picture]
        scored = listed - {subject(things) if skip_subject else None}
        large = {name for name in scored & things.keys() if area(things[name]) >= LARGE}
        total.named += len(scored & words.keys())
        total.large += len(large)
        total.large_named += len(large & words.keys())
        for name in scored & words.keys() & things.keys():
            total.there += 1
            if point := words[name]:
                x, y = point
                total.peaks += 1
                total.peaks_on_thing += any(
                    a <= x <= c and b <= y <= d for a, b, c, d in things[name]
                )
    return total


def paste_on_grey(sets: Path, truth: Truth, folder: Path, count: int) -> Truth:
    """Each scene's largest listed thing, anywhere on an unevenly lit and noisy grey."""
    listed, rng = set(common.read_list(sets / "coco-things.txt")), np.random.default_rng(0)
    folder.mkdir()
    pasted: Truth = {}
    for path in sorted((sets / "coco-scenes").iterdir()):
        things = truth[path.name]
        boxes = [
            (area([box]), name, box) for name in listed & things.keys() for box in things[name]
        ]
        if len(pasted) == count or not boxes or max(boxes)[0] < 0.05:
            continue
        _, name, box = max(boxes)
        with Image.open(path) as scene:
            left, top, right, bottom = np.array(box) * [*scene.size, *scene.size]
            thing = scene.convert("RGB").crop((left, top, right, bottom))
        scale = PASTED_SIDE / max(thing.size)
        width, height = (max(1, round(length * scale)) for length in thing.size)
        light = np.tensordot(
            rng.uniform(-25, 25, 2), np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j], 1
        )
        grey = rng.uniform(120, 200) + light[..., None] + rng.normal(0, 4, (SIDE, SIDE, 3))
        picture = Image.fromarray(grey.clip(0, 255).astype(np.uint8))
        x, y = (int(rng.integers(SIDE - length + 1)) for length in (width, height))
        picture.paste(thing.resize((width, height)), (x, y))
        picture.save(folder / f"{path.stem}.png")
        pasted[f"{path.stem}.png"] = {
            name: [[edge / SIDE for edge in (x, y, x + width, y + height)]]
        }
    return pasted
