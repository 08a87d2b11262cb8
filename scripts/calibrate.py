"""Calibrate a SigLIP or SigLIP 2 checkpoint for the seen method, on ordinary photographs.

It needs no labels. The threshold is the evidence that a fixed share of all pairs of a photograph
and a general word pass. Name the result in `seen.calibration`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from support import common, regions

# Chosen with SigLIP 2, so that about four in five named things were there by COCO's labels.
PASSING_SHARE = 0.0027
PHOTOGRAPHS = 500


def calibrate(encoder: str, photographs: list[Path], scratch: Path) -> dict[str, np.ndarray]:
    file, model = scratch / "regions.npy", ("--encoder", encoder)
    pictures = common.embed(scratch, *model, "--regions", file, "--images", *photographs)
    # Runs with no list use these rows, so they are not left to int8.
    texts = common.embed(
        scratch, *model, "--precision=bf16", "--texts", common.ROOT / "concepts/general.txt"
    )
    parts, sizes = regions.read(file)
    region_mean, offsets = parts.mean(axis=(0, 1)), texts - texts.mean(axis=0)
    best = [
        regions.evidence(*picture, offsets, region_mean).max(axis=0)
        for picture in zip(parts, sizes, strict=True)
    ]
    steps = np.abs(offsets).max(axis=1) / 127
    words = "\n".join(common.read_list(common.ROOT / "concepts/general.txt"))
    return {
        "region_mean": region_mean,
        "picture_mean": pictures.mean(axis=0),
        "text_mean": texts.mean(axis=0),
        "threshold": np.quantile(best, [1 - PASSING_SHARE]).astype(np.float32),
        "words": np.frombuffer(words.encode(), np.uint8),
        "vocabulary": (offsets / steps[:, None]).round().astype(np.int8),
        "vocabulary_steps": steps,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", help="a short name, a hub id or a folder")
    parser.add_argument("photographs", type=Path, help="a folder of varied everyday JPEG files")
    parser.add_argument("out", type=Path, help="the .safetensors file to write")
    parser.add_argument("--count", type=int, default=PHOTOGRAPHS)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists; remove it, or name another file")
    photographs = common.draw_photographs(arguments.photographs, arguments.count)
    if not photographs:
        parser.error(f"{arguments.photographs} holds no JPEG files")
    with tempfile.TemporaryDirectory() as scratch:
        tensors = calibrate(arguments.encoder, photographs, Path(scratch))
    save_file(tensors, arguments.out)
    print(f"{arguments.out}: threshold {tensors['threshold'][0]:.3f}")


if __name__ == "__main__":
    main()
