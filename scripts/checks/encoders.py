"""Check the built program's f32 embeddings against transformers, at full size.

SigLIP and SigLIP 2 run on their real weights, or else the hub ids that are given. `--clip` adds a
seeded CLIP ViT-B/16 with the real vocabulary.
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
    """Real pictures with fine detail at every size, so that wrong resampling shows."""
    tiles = np.stack([np.asarray(image) for image in common.sample_images(100)])
    sheet = tiles.reshape(10, 10, 32, 32, 3).transpose(0, 2, 1, 3, 4).reshape(320, 320, 3)
    wall = Image.fromarray(np.tile(sheet, (5, 7, 1)))
    return [wall.crop((0, 0, *size)) for size in SIZES]


def write_seeded_clip(folder: Path) -> Path:
    vocabulary = "open_clip/bpe_simple_vocab_16e6.txt.gz"
    source = importlib.metadata.distribution("open-clip-torch").locate_file(vocabulary)
    lines = gzip.decompress(source.read_bytes()).decode().split("\n")  # type: ignore[attr-defined]
    merges = [tuple(line.split()) for line in lines[1:48895]]
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = [chr(code) for code in [*visible, *range(256, 512 - len(visible))]]
    words = [*letters, *(letter + "</w>" for letter in letters), *map("".join, merges)]
    words += ["<|startoftext|>", "<|endoftext|>"]
    torch.manual_seed(0)
    config = transformers.CLIPConfig(vision_config={"patch_size": 16})
    transformers.CLIPModel(config).save_pretrained(folder)
    tokenizer = transformers.CLIPTokenizer({word: at for at, word in enumerate(words)}, merges)
    transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer).save_pretrained(folder)
    return folder


def reference(folder: Path, images: list[Image.Image]) -> Any:
    model = transformers.AutoModel.from_pretrained(folder)
    inputs = transformers.AutoProcessor.from_pretrained(folder)(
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


def agrees(name: str, folder: Path, scratch: Path) -> bool:
    images = mosaics()
    expected = reference(folder, images)
    (scratch / "texts.txt").write_text("\n".join(TEXTS))
    passed = True
    for flag, path, theirs, floor in [
        ("--images", common.save_images(images, scratch / "images"), expected.image_embeds, 0.999),
        ("--texts", scratch / "texts.txt", expected.text_embeds, 0.9999),
    ]:
        ours = common.embed(
            scratch, flag, path, "--encoder", folder, "--precision=f32", "--no-cache"
        )
        cosines = (ours * theirs.numpy()).sum(axis=1)
        print(f"{name} {flag[2:]}: lowest cosine {cosines.min():.7f}, needs {floor}")
        passed &= bool(cosines.min() >= floor)
    return passed


def traces_agree(name: str, scratch: Path) -> bool:
    """The map of the region that is most like the whole picture, in each precision."""
    folder, images = common.model_folder(name), common.sample_images(6)
    vision = transformers.AutoModel.from_pretrained(folder).vision_model
    pixels = transformers.AutoProcessor.from_pretrained(folder)(images=images, return_tensors="pt")
    with torch.inference_mode():
        expected = [rollout(vision, picture[None]).numpy() for picture in pixels.pixel_values]
    path, cosines = scratch / "regions.npy", []
    call = ["--images", common.save_images(images, scratch / "traced"), "--regions", path]
    for precision in ("f32", "bf16", "int8"):
        options = ["--encoder", name, "--precision", precision, "--no-cache"]
        for index, row in enumerate(common.embed(scratch, *call, *options)):
            best = (regions.read(path)[0][index] @ row).argmax()
            tokens, ours = expected[index], regions.traces(path)[index, best]
            theirs = tokens[regions.parse(path)[1][index] == best].mean(axis=0) - tokens.mean(
                axis=0
            )
            cosines.append(common.unit(ours.clip(min=0)) @ common.unit(theirs.clip(min=0)))

    print(f"{name} traces: lowest cosine {min(cosines):.4f}, needs 0.98")
    return bool(min(cosines) >= 0.98)


def ships_its_vocabulary(name: str, scratch: Path) -> bool:
    """A spot check of the general vocabulary's embeddings that the program carries."""
    tensors = load_file(common.ROOT / f"data/calibrations/{name}.safetensors")
    words = tensors["words"].tobytes().decode().splitlines()
    rows = tensors["vocabulary"].reshape(len(words), -1) * tensors["vocabulary_steps"][:, None]
    (scratch / "texts.txt").write_text("\n".join(words[::100]))
    flags = ["--encoder", name, "--precision=f32", "--no-cache"]
    fresh = common.embed(scratch, "--texts", scratch / "texts.txt", *flags)
    lowest = (fresh * common.unit(rows + tensors["text_mean"])[::100]).sum(axis=1).min()
    print(f"{name} vocabulary: lowest cosine {lowest:.7f}, needs 0.999")
    return bool(lowest >= 0.999) and words == common.read_list(common.ROOT / "concepts/general.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*common.PINNED])
    parser.add_argument("--clip", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        passed = all(
            [agrees(name, common.model_folder(name), scratch) for name in arguments.models]
        )
        passed &= all([ships_its_vocabulary(name, scratch) for name in common.PINNED])
        passed &= traces_agree("siglip2", scratch)
        if arguments.clip:
            passed &= agrees("CLIP", write_seeded_clip(scratch / "clip"), scratch)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
