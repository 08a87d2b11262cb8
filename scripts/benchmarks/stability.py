"""The overlap of the concepts for a picture and for its mirror image, on the CIFAR-10 sample."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from PIL import ImageOps

from support import common


def concepts(model: Path, folder: Path) -> list[set[str]]:
    lines = common.explain("predict", "--json", "--model", model, folder).splitlines()
    return [{concept["text"] for concept in json.loads(line)["concepts"]} for line in lines]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    images = common.sample_images(200)
    with tempfile.TemporaryDirectory() as name:
        plain = common.save_images(images, Path(name, "plain"))
        mirrored = common.save_images(
            [ImageOps.mirror(image) for image in images], Path(name, "mirrored")
        )
        for method in ("grounded", "paper"):
            run = Path(name, method)
            siglip = ["--encoder=siglip", "--concepts", common.save_sample_concepts(run.parent)]
            common.explain(
                "--config=cifar10.toml", *siglip, f"--set=coding.method={method}", "--out", run
            )
            pairs = zip(concepts(run, plain), concepts(run, mirrored), strict=True)
            overlap = np.mean([2 * len(a & b) / (len(a) + len(b)) for a, b in pairs])
            print(f"{method}: {overlap:.1%} of the concepts stay, over {len(images)} pictures")


if __name__ == "__main__":
    main()
