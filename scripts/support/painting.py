"""Tests the maps: paints over the part of a picture that pushes most, and asks again."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from support import common

GRID, PICTURES = 14, 100


def pushes(why: Any) -> np.ndarray:
    """Each cell's part of the contributions."""
    total = np.zeros((GRID, GRID))
    for entry in why["concepts"]:
        digits = np.array(list(entry["map"]), np.float32)
        cells = Image.fromarray(digits.reshape(round(len(digits) ** 0.5), -1))
        shares = np.asarray(cells.resize((GRID, GRID), Image.Resampling.BOX))
        total += entry["contribution"] * shares / shares.sum()
    return total


def losses(run: Path, scratch: Path) -> tuple[float, float]:
    """The mean fall of the predicted class's logit, for the top fifth and for a random one.

    The random fifth has the same shape, and is moved round the picture by a seeded step.
    """
    whys = [json.loads(line) for line in (run / "explanations.jsonl").read_text().splitlines()]
    whys, rng = whys[:: max(1, len(whys) // PICTURES)], np.random.default_rng(0)
    model = load_file(run / "model.safetensors")
    classes = [entry["name"] for entry in json.loads((run / "metrics.json").read_text())["classes"]]
    shutil.rmtree(scratch, ignore_errors=True)
    for number, why in enumerate(whys):
        top = pushes(why).ravel().argsort()[-GRID * GRID // 5 :]
        most = np.isin(np.arange(GRID * GRID), top).reshape(GRID, GRID)
        for name, cells in (
            ("most", most),
            ("random", np.roll(most, rng.integers(GRID, size=2), (0, 1))),
        ):
            picture = Image.open(why["image"]).convert("RGB")
            picture.paste("gray", mask=Image.fromarray(cells).resize(picture.size))
            (scratch / name).mkdir(parents=True, exist_ok=True)
            picture.save(scratch / name / f"{number:04}.bmp")

    def loss(before: Any, after: Any) -> float:
        label = classes.index(before["prediction"])
        parts = (
            part["coefficient"] * model["weights"][part["atom"], label]
            for part in after["concepts"]
        )
        return float(before["logit"] - model["bias"][label] - sum(parts))

    def mean_loss(name: str) -> float:
        lines = common.explain("predict", "--json", "--model", run, scratch / name).splitlines()
        return float(np.mean(list(map(loss, whys, map(json.loads, lines)))))

    return mean_loss("most"), mean_loss("random")
