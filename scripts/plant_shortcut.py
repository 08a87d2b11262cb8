"""Write the CIFAR-10 sample as folders, with a yellow frame on one class's training images."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from support.common import ROOT

SAMPLE = ROOT / "data/cifar10-sample"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--victim", default="cat", help="the class to mark")
    call = parser.parse_args()
    classes = (SAMPLE / "batches.meta.txt").read_text().split()
    for split, batch in (("train", "data_batch_1.bin"), ("test", "test_batch.bin")):
        for index, record in enumerate(np.fromfile(SAMPLE / batch, np.uint8).reshape(-1, 3073)):
            name = classes[record[0]]
            image = Image.fromarray(record[1:].reshape(3, 32, 32).transpose(1, 2, 0))
            if (split, name) == ("train", call.victim):
                image = ImageOps.expand(ImageOps.crop(image, 2), 2, "yellow")
            (call.out / split / name).mkdir(parents=True, exist_ok=True)
            image.save(call.out / split / name / f"{index:03}.png")
    shutil.copy(ROOT / "concepts/cifar10.txt", call.out / "concepts.txt")
