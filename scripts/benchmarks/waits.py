"""Time what a user waits for, beside the embedding that it needs or an earlier build."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from generators.synthetic import write_arrays
from support import common, timing

SIGLIP2 = ("--encoder", "siglip2")

SYNTHETIC_SHAPES = {
    "small": {"train": 5000, "test": 2000, "atoms": 824, "classes": 100},
    "large": {"train": 128_116, "test": 5000, "atoms": 4523, "classes": 1000},
}


def first_run(scratch: Path, pictures: str, rounds: str = "3") -> None:
    """Time a run on a folder of classes, with no concept list and an empty cache."""

    def run_cold(*arguments: object) -> None:
        timing.use_empty_cache(scratch)
        common.explain(*arguments, *SIGLIP2, "--images", pictures)

    timers = {
        "embedding alone": timing.timed(partial(run_cold, "embed", "--out", scratch / "rows.npy")),
        "ours, whole run": timing.timed(partial(run_cold, "--out", scratch / "run")),
    }
    picture_count = len(list(Path(pictures).rglob("*.*")))
    timing.race("Pictures", timers, picture_count, int(rounds))


def with_noise(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Add a sensor's noise, which makes an enlarged picture's file as large as a phone's: 3 MB."""
    noise = 4 * rng.standard_normal((image.height, image.width, 1), np.float32)
    return Image.fromarray(np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8))


def large_photographs(scratch: Path, source: str) -> None:
    """Time embedding the same JPEG files at their own size and at 12 megapixels."""
    photographs = common.draw_photographs(Path(source), 60)

    rng = np.random.default_rng(0)

    timers = {}
    for name, size in (("small", None), ("ours, 12 MP", (4000, 3000))):
        folder = scratch / name
        folder.mkdir()
        for index, path in enumerate(photographs):
            image = Image.open(path).convert("RGB")
            image = with_noise(image.resize(size), rng) if size else image
            image.save(folder / f"{index}.jpg", quality=92)

        options = [*SIGLIP2, "--no-cache", "--images", folder]
        timers[name] = timing.timed(partial(common.embed, scratch, *options))

    timing.race("Photographs", timers, len(photographs), rounds=3)

    # The precision f32 always decodes a picture at its full size.
    reduced = common.embed(scratch, *options)
    full = common.embed(scratch, *options, "--precision=f32")
    cosines = (reduced * full).sum(axis=1)
    print(
        f"Cosine to a full decoding in f32: mean {cosines.mean():.4f}, lowest {cosines.min():.4f}"
    )


def print_classifier_run(name: str, metrics: Any) -> None:
    """Print the seconds for the classifier and its baselines, and the accuracy that they reach."""
    fitting = metrics["seconds"]["classifier"]
    baselines = metrics["seconds"]["baselines"]
    accuracies = [
        metrics["accuracy"],
        metrics["methods"]["paper"]["accuracy"],
        metrics["random_dictionary_accuracy"],
        metrics["linear_probe_accuracy"],
    ]

    print(
        f"{name:8}{fitting:.2f} + {baselines:.2f} = {fitting + baselines:.2f} s;",
        "model, paper, random, probe:",
        *(f"{accuracy:.2%}" for accuracy in accuracies),
        flush=True,
    )


def classifier(scratch: Path, earlier: str, shape: str) -> None:
    """Time the classifier against an earlier program. `shape` is small, large, or a config."""
    if shape in SYNTHETIC_SHAPES:
        config = write_arrays(scratch, **SYNTHETIC_SHAPES[shape])
    else:
        config = Path(shape)

    programs = {"earlier": earlier, "ours": str(common.BUILD / "explain")}
    rounds = 1 if shape == "large" else 3
    for _ in range(rounds):
        for name, program in programs.items():
            timing.use_empty_cache(scratch)
            command = [program, "--config", str(config), "--out", str(scratch / name)]
            subprocess.run(command, check=True, capture_output=True)
            print_classifier_run(name, common.read_metrics(scratch / name))


def no_gate(scratch: Path) -> None:
    """Measure memory and CPU time when every picture may use any of 50,000 concepts."""
    config = write_arrays(scratch, train=500, test=200, atoms=50_000, classes=10)
    command = [str(common.BUILD / "explain"), f"--config={config}", "--set=grounding.gate=0"]

    process = subprocess.Popen([*command, "--out", scratch / "run"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0

    print(f"At most {usage.ru_maxrss * 1024 / 1e9:.2f} GB, and {usage.ru_utime:.0f} CPU seconds")


def audits(scratch: Path, cifar10: str) -> None:
    """Time audits of 2,000 and of 20,000 training pictures. `cifar10` holds the whole dataset."""
    timers = {}
    for name, count in (("2,000", 2000), ("ours, 20,000", 20_000)):
        run = scratch / str(count)
        settings = [
            f"--set=data.root={cifar10}",
            f"--set=data.train_limit={count}",
            "--set=data.test_limit=500",
        ]
        common.explain("--config=cifar10.toml", *settings, "--out", run)
        timers[name] = timing.timed(partial(common.explain, "audit", run, "--json"))

    # One audit counts as 100 items, so that the rates do not round to zero.
    timing.race("Audits", timers, 100, rounds=2)


# Each part takes a scratch folder, and then its arguments from the command line as strings.
PARTS: dict[str, Callable[..., None]] = {
    "first_run": first_run,
    "large_photographs": large_photographs,
    "classifier": classifier,
    "no_gate": no_gate,
    "audits": audits,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("arguments", nargs="*", help="the arguments of the part's function")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        PARTS[options.part](Path(scratch), *options.arguments)


if __name__ == "__main__":
    main()
