"""Write the CIFAR-10 sample as folders, with a yellow frame on one class's training images."""

import argparse
import shutil
from pathlib import Path

from PIL import ImageOps

from support.common import ROOT, SAMPLE, sample_split

FRAME_PIXELS = 2


def write_split(split: str, out: Path, framed_class: str | None) -> None:
    """Write one split as a folder for each class, and frame the pictures of `framed_class`."""
    classes = (SAMPLE / "batches.meta.txt").read_text().split()
    images, labels = sample_split(split)

    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        if classes[label] == framed_class:
            image = ImageOps.expand(ImageOps.crop(image, FRAME_PIXELS), FRAME_PIXELS, "yellow")

        folder = out / split / classes[label]
        folder.mkdir(parents=True, exist_ok=True)
        image.save(folder / f"{index:03}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("--victim", default="cat", help="the class to mark")
    arguments = parser.parse_args()

    write_split("train", arguments.out, framed_class=arguments.victim)
    write_split("test", arguments.out, framed_class=None)
    shutil.copy(ROOT / "concepts/cifar10.txt", arguments.out / "concepts.txt")


if __name__ == "__main__":
    main()
