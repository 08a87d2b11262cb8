"""Scores the things that explanations name against COCO's own labels and boxes.

It also pastes COCO's things on plain backgrounds, where nothing else is there to be named.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from support import common

# A thing is large if its box covers this share of the picture.
LARGE_AREA = 0.02

# These things are often the largest in a picture that is about something else.
NEVER_A_SUBJECT = {"person", "dining table", "chair", "car", "bowl", "bench", "cup"}

# A thing is pasted only if its box covers this share of its scene, so that it has enough pixels.
MIN_PASTED_AREA = 0.05
BACKGROUND_SIDE = 224
PASTED_SIDE = 96

# A box is its left, top, right and bottom edges, as fractions of the picture's size.
Box = list[float]
# One picture's things are listed by name, each with a box for every instance.
Things = dict[str, list[Box]]
# The truth gives the things in each picture, by its file name.
Truth = dict[str, Things]
# A method names words in each picture, and may give the point at which a word's map peaks.
Named = dict[str, dict[str, list[float] | None]]


@dataclass
class Score:
    """Counts over all pictures, in pairs of a total and the part of it that is right."""

    named: int = 0
    named_and_present: int = 0

    large: int = 0
    large_and_named: int = 0

    peaks: int = 0
    peaks_on_thing: int = 0


def read(sets: Path) -> Truth:
    """Read `coco-truth.json`, and group each picture's boxes by the thing's name."""
    truth: Truth = {}
    for picture, entries in json.loads((sets / "coco-truth.json").read_text()).items():
        truth[picture] = {}
        for entry in entries:
            truth[picture].setdefault(entry["thing"], []).append(entry["box"])

    return truth


def area(box: Box) -> float:
    left, top, right, bottom = box
    return (right - left) * (bottom - top)


def largest_area(boxes: list[Box]) -> float:
    return max(area(box) for box in boxes)


def contains(box: Box, point: list[float]) -> bool:
    left, top, right, bottom = box
    x, y = point
    return left <= x <= right and top <= y <= bottom


def subject(things: Things) -> str | None:
    """Return the name of the thing that a picture is about, which is its largest, if any."""
    candidates = [
        (largest_area(boxes), name) for name, boxes in things.items() if name not in NEVER_A_SUBJECT
    ]
    if not candidates:
        return None

    size, name = max(candidates)
    return name if size > LARGE_AREA else None


def score(named: Named, truth: Truth, listed: set[str], *, skip_subject: bool = True) -> Score:
    """Count how well the named words match the truth. Only the `listed` things are counted.

    By default a picture's subject is skipped, because every method names it.
    """
    total = Score()
    for picture, words in named.items():
        things = truth[picture]
        scored = listed - {subject(things)} if skip_subject else listed
        present = scored & things.keys()
        large = {name for name in present if largest_area(things[name]) >= LARGE_AREA}

        total.named += len(scored & words.keys())
        total.named_and_present += len(present & words.keys())
        total.large += len(large)
        total.large_and_named += len(large & words.keys())

        for name in present & words.keys():
            if peak := words[name]:
                total.peaks += 1
                total.peaks_on_thing += any(contains(box, peak) for box in things[name])

    return total


def cut_out(scene_path: Path, box: Box) -> Image.Image:
    """Crop a box from a scene, and scale its longer side to `PASTED_SIDE`."""
    with Image.open(scene_path) as scene:
        left, top, right, bottom = np.array(box) * [*scene.size, *scene.size]
        thing = scene.convert("RGB").crop((left, top, right, bottom))

    scale = PASTED_SIDE / max(thing.size)
    width = max(1, round(thing.width * scale))
    height = max(1, round(thing.height * scale))
    return thing.resize((width, height))


def grey_background(rng: np.random.Generator) -> Image.Image:
    """Draw a grey that is unevenly lit and a little noisy, as a photographed surface is."""
    coordinates = np.mgrid[-1 : 1 : BACKGROUND_SIDE * 1j, -1 : 1 : BACKGROUND_SIDE * 1j]
    light = np.tensordot(rng.uniform(-25, 25, 2), coordinates, 1)
    brightness = rng.uniform(120, 200)
    noise = rng.normal(0, 4, (BACKGROUND_SIDE, BACKGROUND_SIDE, 3))

    pixels = brightness + light[..., None] + noise
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def paste_at_random(thing: Image.Image, background: Image.Image, rng: np.random.Generator) -> Box:
    """Paste the thing anywhere on the background, and return its box."""
    x = int(rng.integers(BACKGROUND_SIDE - thing.width + 1))
    y = int(rng.integers(BACKGROUND_SIDE - thing.height + 1))
    background.paste(thing, (x, y))

    return [edge / BACKGROUND_SIDE for edge in (x, y, x + thing.width, y + thing.height)]


def paste_on_grey(sets: Path, truth: Truth, folder: Path, count: int) -> Truth:
    """Write up to `count` pictures of a scene's largest listed thing, and return their truth."""
    listed = set(common.read_list(sets / "coco-things.txt"))
    rng = np.random.default_rng(0)
    folder.mkdir()

    pasted: Truth = {}
    for path in sorted((sets / "coco-scenes").iterdir()):
        if len(pasted) == count:
            break

        things = truth[path.name]
        candidates = [
            (area(box), name, box) for name in listed & things.keys() for box in things[name]
        ]
        if not candidates:
            continue

        size, name, box = max(candidates)
        if size < MIN_PASTED_AREA:
            continue

        picture = grey_background(rng)
        new_box = paste_at_random(cut_out(path, box), picture, rng)
        picture.save(folder / f"{path.stem}.png")
        pasted[f"{path.stem}.png"] = {name: [new_box]}

    return pasted
