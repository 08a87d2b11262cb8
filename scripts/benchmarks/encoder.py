"""Race our encoder against PyTorch, OpenVINO and ONNX Runtime on SigLIP 2, quantised or not.

Build first with `cargo build --workspace --bins --examples`. Our time includes resizing and
tokenising, and the peers' does not.
"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from support import common, encoder_peers, timing
from support.encoder_peers import Peer, Pooled

IMAGE_COUNT = 24
TEXT_COUNT = 32
CALIBRATION_IMAGE_COUNT = 64

# This is the least that a Python program must do to embed one picture.
PYTHON_PREDICT = """
import sys, torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel
processor = AutoImageProcessor.from_pretrained(sys.argv[1])
inputs = processor(Image.open(sys.argv[2]), return_tensors="pt")
with torch.inference_mode():
    SiglipVisionModel.from_pretrained(sys.argv[1])(**inputs)
"""


@dataclass(frozen=True)
class Peers:
    """The peers of the image tower and of the text tower, by name."""

    images: dict[str, Peer]
    texts: dict[str, Peer]


def load_peers(
    folder: Path, images: list[Image.Image], texts: list[str], scratch: Path, threads: int
) -> Peers:
    """Load the checkpoint in each library, with its inputs already resized and tokenised."""
    torch.set_num_threads(threads)
    model = AutoModel.from_pretrained(folder)
    processor = AutoProcessor.from_pretrained(folder)

    inputs = processor(images=images, text=texts, padding="max_length", return_tensors="pt")
    pixels = inputs.pixel_values
    train_images, _ = common.sample_split("train")
    calibration = processor(images=train_images[:CALIBRATION_IMAGE_COUNT], return_tensors="np")

    vision = Pooled(model.vision_model).eval()
    onnx_file = scratch / "vision.onnx"
    torch.onnx.export(vision, (pixels[:1],), onnx_file, verbose=False)

    image_peers = {
        **encoder_peers.pytorch_peers(vision, pixels, batch_sizes=[2, 12]),
        **encoder_peers.openvino_peers(
            onnx_file, pixels.numpy(), calibration.pixel_values, threads
        ),
        "ONNX Runtime int8": encoder_peers.onnx_runtime_peer(onnx_file, pixels.numpy(), threads),
    }
    text_tower = Pooled(model.text_model)
    text_peers = encoder_peers.pytorch_peers(text_tower, inputs.input_ids, batch_sizes=[8, 32])
    return Peers(image_peers, text_peers)


def fidelity_notes(embeddings: dict[str, np.ndarray]) -> dict[str, str]:
    """Say how far each racer's embeddings are from PyTorch's in f32, since speed can cost that."""
    exact = embeddings["PyTorch f32 /2"]
    return {
        name: f"worst cosine {(rows * exact).sum(axis=1).min():.4f}"
        for name, rows in embeddings.items()
    }


def race_towers(scratch: Path, threads: int, rounds: int, other_build: Path | None) -> None:
    """Race the image tower and then the text tower, in each precision that suits the CPU."""
    folder = common.model_folder()
    images = common.sample_images(IMAGE_COUNT)
    texts = common.sample_concepts()[:TEXT_COUNT]

    image_folder = common.save_images(images, scratch / "images")
    text_file = scratch / "texts.txt"
    text_file.write_text("\n".join(texts))

    peers = load_peers(folder, images, texts, scratch, threads)
    embeddings = {name: common.unit(peer()) for name, peer in peers.images.items()}
    image_timers = {name: timing.timed(peer) for name, peer in peers.images.items()}
    text_timers = {name: timing.timed(peer) for name, peer in peers.texts.items()}

    precisions = ["f32", "int8", "int8-rotated"]
    if encoder_peers.cpu_has_bf16():
        precisions.append("bf16")

    with ExitStack() as stack:
        for precision in precisions:
            ask = stack.enter_context(
                timing.worker("encoder_timer", threads, folder, precision, image_folder, text_file)
            )
            name = f"ours {precision}"
            image_timers[name] = partial(ask, "images")
            image_timers[f"{name}, traced"] = partial(ask, "regions")
            text_timers[name] = partial(ask, "texts")

            files = sorted(image_folder.iterdir())
            embeddings[name] = common.embed(scratch, f"--precision={precision}", "--images", *files)

        if other_build:
            ask = stack.enter_context(
                timing.worker(other_build, threads, folder, "auto", image_folder, text_file)
            )
            image_timers["ours, other build"] = partial(ask, "images")
            image_timers["ours, other build, traced"] = partial(ask, "regions")

        timing.race("Images", image_timers, len(images), rounds, fidelity_notes(embeddings))
        timing.race("Texts", text_timers, len(texts), rounds)


def race_ourselves(scratch: Path, rounds: int) -> None:
    """Measure how much a second core helps when pictures arrive one at a time."""
    image_folder = common.save_images(common.sample_images(IMAGE_COUNT), scratch / "images")
    text_file = common.save_sample_concepts(scratch)

    for precision in ("auto", "int8-rotated"):
        arguments = (common.model_folder(), precision, image_folder, text_file)
        with (
            timing.worker("encoder_timer", 1, *arguments) as ask_one_core,
            timing.worker("encoder_timer", 2, *arguments) as ask_two_cores,
        ):
            timers = {
                "one core": partial(ask_one_core, "singly"),
                "ours, two cores": partial(ask_two_cores, "singly"),
            }
            timing.race(f"Pictures one at a time, {precision}", timers, IMAGE_COUNT, rounds)


def race_predict(scratch: Path, model: Path, rounds: int) -> None:
    """Race `explain predict` against a Python program on one picture, from start to exit."""
    image = common.save_images(common.sample_images(1), scratch / "one") / "00000.png"
    python = [sys.executable, "-c", PYTHON_PREDICT, str(common.model_folder()), str(image)]

    def ours() -> None:
        timing.use_empty_cache(scratch)
        common.explain("predict", "--model", model, image)

    peer = partial(subprocess.run, python, check=True, capture_output=True)
    timers = {"transformers": timing.timed(peer), "ours": timing.timed(ours)}
    timing.race("Whole processes on one image", timers, 1, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--predict", type=Path, metavar="MODEL", help="time `explain predict` instead"
    )
    parser.add_argument("--ourselves", action="store_true", help="time pictures one at a time")
    parser.add_argument("--against", type=Path, help="another build's encoder_timer, to time too")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if arguments.predict:
            race_predict(Path(scratch), arguments.predict, arguments.rounds)
        elif arguments.ourselves:
            race_ourselves(Path(scratch), arguments.rounds)
        else:
            race_towers(Path(scratch), arguments.threads, arguments.rounds, arguments.against)


if __name__ == "__main__":
    main()
