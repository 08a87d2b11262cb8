"""Calibrate a SigLIP or SigLIP 2 checkpoint for the seen method, on ordinary photographs.

It needs no labels. It measures the mean embeddings of pictures, regions and words, and the
evidence that a word needs to count as seen. Name the file that it writes in `seen.calibration`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from support import common, regions

# The threshold lets this share of all pairs of a photograph and a general word pass. With SigLIP 2,
# about four in five of the things that are then named are really there, by COCO's labels.
PASSING_SHARE = 0.0027

DEFAULT_PHOTOGRAPHS = 500
GENERAL_WORDS = common.ROOT / "concepts/general.txt"


def find_threshold(
    pictures: regions.Regions, centred_words: np.ndarray, region_mean: np.ndarray
) -> np.ndarray:
    """Return the evidence that `PASSING_SHARE` of the words reach in a picture's best region."""
    best_evidence = [
        regions.evidence(embeddings, patch_counts, centred_words, region_mean).max(axis=0)
        for embeddings, patch_counts in zip(pictures.embeddings, pictures.patch_counts, strict=True)
    ]
    return np.quantile(best_evidence, [1 - PASSING_SHARE]).astype(np.float32)


def pack_vocabulary(centred_words: np.ndarray) -> dict[str, np.ndarray]:
    """Store the general words with their embeddings, as signed bytes with a step for each word."""
    words = "\n".join(common.read_list(GENERAL_WORDS))
    steps = np.abs(centred_words).max(axis=1) / 127

    return {
        "words": np.frombuffer(words.encode(), np.uint8),
        "vocabulary": (centred_words / steps[:, None]).round().astype(np.int8),
        "vocabulary_steps": steps,
    }


def calibrate(encoder: str, photographs: list[Path], scratch: Path) -> dict[str, np.ndarray]:
    """Embed the photographs and the general words, and return the calibration's tensors."""
    regions_file = scratch / "regions.npy"
    pictures = common.embed(
        scratch, "--encoder", encoder, "--regions", regions_file, "--images", *photographs
    )
    picture_regions = regions.read(regions_file)
    region_mean = picture_regions.embeddings.mean(axis=(0, 1))

    # A run with no concept list uses these embeddings, so they get more precision than int8.
    texts = common.embed(
        scratch, "--encoder", encoder, "--precision=bf16", "--texts", GENERAL_WORDS
    )
    text_mean = texts.mean(axis=0)
    centred_words = texts - text_mean

    return {
        "region_mean": region_mean,
        "picture_mean": pictures.mean(axis=0),
        "text_mean": text_mean,
        "threshold": find_threshold(picture_regions, centred_words, region_mean),
        **pack_vocabulary(centred_words),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", help="a short name, a hub id or a folder")
    parser.add_argument("photographs", type=Path, help="a folder of varied everyday JPEG files")
    parser.add_argument("out", type=Path, help="the .safetensors file to write")
    parser.add_argument(
        "--count", type=int, default=DEFAULT_PHOTOGRAPHS, help="how many photographs to use"
    )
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
