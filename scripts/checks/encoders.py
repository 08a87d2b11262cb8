"""Check the built program's f32 embeddings against transformers, at full size.

It checks SigLIP and SigLIP 2 with their real weights, or else the hub ids that are given. `--clip`
adds a CLIP ViT-B/16 with random weights and the real vocabulary.
"""

import argparse
import gzip
import importlib.metadata
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.numpy import load_file

from support import common, regions
from support.rollout import rollout

# Each result must reach this cosine with its reference.
MIN_IMAGE_COSINE = 0.999
MIN_TEXT_COSINE = 0.9999
MIN_TRACE_COSINE = 0.98
MIN_VOCABULARY_COSINE = 0.999

# CLIP uses only this many of the merges in its vocabulary file.
CLIP_MERGES = 48_894

SIZES = [(32, 32), (224, 224), (640, 480), (97, 411), (2000, 1500)]
TEXTS = [
    "a saddle",
    "Four WHEELS",
    "black/white stripes, (thin) & <bright>!",
    "a naïve café   façade, ÉCLAIR",
    "a dog's 12 paws — “muddy”",
    "ein größeres Boot 船 🚢",
    "a very long tail " * 30,
]


def mosaics() -> list[Image.Image]:
    """Tile real pictures into each size. Their fine detail makes wrong resampling show."""
    tiles = np.stack([np.asarray(image) for image in common.sample_images(100)])
    sheet = tiles.reshape(10, 10, 32, 32, 3).transpose(0, 2, 1, 3, 4).reshape(320, 320, 3)
    wall = Image.fromarray(np.tile(sheet, (5, 7, 1)))
    return [wall.crop((0, 0, *size)) for size in SIZES]


def clip_tokenizer() -> Any:
    """Build CLIP's real tokenizer from the list of merges that the open_clip package ships."""
    package = importlib.metadata.distribution("open-clip-torch")
    source = Path(str(package.locate_file("open_clip/bpe_simple_vocab_16e6.txt.gz")))
    lines = gzip.decompress(source.read_bytes()).decode().split("\n")
    merges = [tuple(line.split()) for line in lines[1 : 1 + CLIP_MERGES]]

    # A printable byte stands for itself, and the other bytes take the characters from 256 on.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = [chr(code) for code in [*printable, *range(256, 512 - len(printable))]]

    tokens = letters + [letter + "</w>" for letter in letters]
    tokens += ["".join(merge) for merge in merges]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    return transformers.CLIPTokenizer({token: index for index, token in enumerate(tokens)}, merges)


def write_seeded_clip(folder: Path) -> Path:
    """Write a CLIP ViT-B/16 checkpoint with seeded random weights, and return its folder."""
    torch.manual_seed(0)
    config = transformers.CLIPConfig(vision_config={"patch_size": 16})
    transformers.CLIPModel(config).save_pretrained(folder)

    processor = transformers.CLIPProcessor(transformers.CLIPImageProcessor(), clip_tokenizer())
    processor.save_pretrained(folder)
    return folder


def reference(folder: Path, images: list[Image.Image]) -> Any:
    """Embed the pictures and `TEXTS` with transformers."""
    model = transformers.AutoModel.from_pretrained(folder)
    processor = transformers.AutoProcessor.from_pretrained(folder)

    inputs = processor(
        images=images,
        # SigLIP 2 was trained on lower case, which its processor does not apply.
        text=[text.lower() for text in TEXTS],
        padding="max_length",
        truncation=True,
        max_length=model.config.text_config.max_position_embeddings,
        return_tensors="pt",
    )
    with torch.inference_mode():
        return model(**inputs)


def rows_agree(title: str, ours: np.ndarray, expected: np.ndarray, min_cosine: float) -> bool:
    """Print the lowest cosine between matching unit rows, and say whether it is high enough."""
    lowest = (ours * expected).sum(axis=1).min()
    print(f"{title}: lowest cosine {lowest:.7f}, needs {min_cosine}")
    return bool(lowest >= min_cosine)


def embeddings_agree(name: str, folder: Path, scratch: Path) -> bool:
    """Compare our embeddings of pictures and texts with those of transformers."""
    images = mosaics()
    expected = reference(folder, images)
    options = ["--encoder", folder, "--precision=f32", "--no-cache"]

    image_folder = common.save_images(images, scratch / "images")
    ours = common.embed(scratch, "--images", image_folder, *options)
    images_pass = rows_agree(
        f"{name} images", ours, expected.image_embeds.numpy(), MIN_IMAGE_COSINE
    )

    (scratch / "texts.txt").write_text("\n".join(TEXTS))
    ours = common.embed(scratch, "--texts", scratch / "texts.txt", *options)
    texts_pass = rows_agree(f"{name} texts", ours, expected.text_embeds.numpy(), MIN_TEXT_COSINE)

    return images_pass and texts_pass


def reference_rollouts(name: str, images: list[Image.Image]) -> list[np.ndarray]:
    """Compute each picture's attention rollout in PyTorch."""
    folder = common.model_folder(name)
    vision = transformers.AutoModel.from_pretrained(folder).vision_model
    inputs = transformers.AutoProcessor.from_pretrained(folder)(images=images, return_tensors="pt")

    with torch.inference_mode():
        return [rollout(vision, picture[None]).numpy() for picture in inputs.pixel_values]


def trace_cosines(
    regions_file: Path, embeddings: np.ndarray, rollouts: list[np.ndarray]
) -> list[float]:
    """Compare the trace of the region that is most like its whole picture with the reference."""
    region_embeddings = regions.read(regions_file).embeddings
    patch_regions = regions.parse(regions_file).patch_regions
    traces = regions.traces(regions_file)

    cosines = []
    for picture, (embedding, shares) in enumerate(zip(embeddings, rollouts, strict=True)):
        region = (region_embeddings[picture] @ embedding).argmax()
        ours = traces[picture, region]
        expected = shares[patch_regions[picture] == region].mean(axis=0) - shares.mean(axis=0)

        # A heat map shows only the positive part of a trace.
        cosines.append(float(common.unit(ours.clip(min=0)) @ common.unit(expected.clip(min=0))))

    return cosines


def traces_agree(name: str, scratch: Path) -> bool:
    """Compare our traces, in each precision, with attention rollout in PyTorch."""
    images = common.sample_images(6)
    rollouts = reference_rollouts(name, images)

    regions_file = scratch / "regions.npy"
    files = ["--images", common.save_images(images, scratch / "traced"), "--regions", regions_file]

    cosines = []
    for precision in ("f32", "bf16", "int8", "int8-rotated"):
        options = ["--encoder", name, "--precision", precision, "--no-cache"]
        embeddings = common.embed(scratch, *files, *options)
        cosines += trace_cosines(regions_file, embeddings, rollouts)

    print(f"{name} traces: lowest cosine {min(cosines):.4f}, needs {MIN_TRACE_COSINE}")
    return min(cosines) >= MIN_TRACE_COSINE


def vocabulary_is_current(name: str, scratch: Path) -> bool:
    """Check the general words that the program carries, and every hundredth word's embedding."""
    tensors = load_file(common.ROOT / f"data/calibrations/{name}.safetensors")
    words = tensors["words"].tobytes().decode().splitlines()
    centred = tensors["vocabulary"].reshape(len(words), -1) * tensors["vocabulary_steps"][:, None]
    stored = common.unit(centred + tensors["text_mean"])

    (scratch / "texts.txt").write_text("\n".join(words[::100]))
    options = ["--encoder", name, "--precision=f32", "--no-cache"]
    fresh = common.embed(scratch, "--texts", scratch / "texts.txt", *options)

    embeddings_pass = rows_agree(f"{name} vocabulary", fresh, stored[::100], MIN_VOCABULARY_COSINE)
    return embeddings_pass and words == common.read_list(common.ROOT / "concepts/general.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*common.PINNED])
    parser.add_argument("--clip", action="store_true")
    arguments = parser.parse_args()

    # Every check runs even after one has failed, so that all the figures are printed.
    results = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in arguments.models:
            results.append(embeddings_agree(name, common.model_folder(name), scratch))
        for name in common.PINNED:
            results.append(vocabulary_is_current(name, scratch))
        results.append(traces_agree("siglip2", scratch))
        if arguments.clip:
            results.append(embeddings_agree("CLIP", write_seeded_clip(scratch / "clip"), scratch))

    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
