"""Measure how many concepts a picture shares with its mirror image, on the CIFAR-10 sample."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import ImageOps

from support import common

PICTURE_COUNT = 200


def concepts_by_picture(model: Path, folder: Path) -> list[set[str]]:
    return [
        {concept["text"] for concept in explanation["concepts"]}
        for explanation in common.predict(model, folder)
    ]


def dice_overlap(first: set[str], second: set[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second))


def train(method: str, scratch: Path) -> Path:
    """Train on the sample with SigLIP and one coding method, and return the run's folder."""
    run = scratch / method
    options = ["--encoder=siglip", "--concepts", common.save_sample_concepts(scratch)]
    common.explain("--config=cifar10.toml", *options, f"--set=coding.method={method}", "--out", run)
    return run


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    images = common.sample_images(PICTURE_COUNT)
    mirror_images = [ImageOps.mirror(image) for image in images]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        plain_folder = common.save_images(images, scratch / "plain")
        mirrored_folder = common.save_images(mirror_images, scratch / "mirrored")

        for method in ("grounded", "paper"):
            run = train(method, scratch)
            plain = concepts_by_picture(run, plain_folder)
            mirrored = concepts_by_picture(run, mirrored_folder)

            overlap = np.mean([dice_overlap(*pair) for pair in zip(plain, mirrored, strict=True)])
            print(f"{method}: {overlap:.1%} of the concepts stay, over {len(images)} pictures")


if __name__ == "__main__":
    main()
