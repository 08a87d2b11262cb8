"""Race our encoder against PyTorch and OpenVINO on SigLIP B/16.

Build first with `cargo build --workspace --bins --examples`. Our time includes resizing and
tokenising, and the peers' does not.
"""

import argparse
import copy
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import openvino
import torch
from transformers import AutoModel, AutoProcessor

import common

PYTHON_PREDICT = """
import sys, torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel
processor = AutoImageProcessor.from_pretrained(sys.argv[1])
inputs = processor(Image.open(sys.argv[2]), return_tensors="pt")
with torch.inference_mode():
    SiglipVisionModel.from_pretrained(sys.argv[1])(**inputs)
"""


class Pooled(torch.nn.Module):
    def __init__(self, tower: torch.nn.Module) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, inputs: torch.Tensor) -> Any:
        return self.tower(inputs).pooler_output


def pytorch_timers(
    tower: Pooled, inputs: torch.Tensor, batches: list[int], bf16: bool
) -> dict[str, common.Timer]:
    def run(model: Pooled, values: torch.Tensor, batch: int) -> None:
        with torch.inference_mode():
            for chunk in values.split(batch):
                model(chunk)

    variants = {"f32": (tower, inputs)}
    if bf16:
        halved = inputs.bfloat16() if inputs.is_floating_point() else inputs
        variants["bf16"] = (copy.deepcopy(tower).bfloat16(), halved)
    return {
        f"PyTorch {name} /{batch}": common.timed(partial(run, *variant, batch))
        for name, variant in variants.items()
        for batch in batches
    }


def openvino_timers(
    tower: Pooled, pixels: torch.Tensor, scratch: Path, threads: int, bf16: bool
) -> dict[str, common.Timer]:
    """One image per request, with a stream per thread and with one stream for all threads."""

    def run(queue: Any) -> None:
        for image in pixels.split(1):
            queue.start_async([image.numpy()])
        queue.wait_all()

    path = scratch / "vision.onnx"
    torch.onnx.export(tower.eval(), (pixels[:1],), path, verbose=False)
    timers = {}
    for precision in ["f32", "bf16"] if bf16 else ["f32"]:
        for streams in sorted({1, threads}):
            settings = {
                "INFERENCE_PRECISION_HINT": precision,
                "INFERENCE_NUM_THREADS": threads,
                "NUM_STREAMS": streams,
            }
            model = openvino.Core().compile_model(path, "CPU", settings)
            queue = openvino.AsyncInferQueue(model, streams)
            timers[f"OpenVINO {precision} x{streams}"] = common.timed(partial(run, queue))
    return timers


def race_towers(scratch: Path, threads: int, rounds: int) -> None:
    torch.set_num_threads(threads)
    folder, images, texts = (
        common.model_folder(),
        common.sample_images(24),
        common.sample_concepts()[:32],
    )
    model, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    inputs = processor(images=images, text=texts, padding="max_length", return_tensors="pt")
    vision, text = Pooled(model.vision_model), Pooled(model.text_model)
    # Without the instructions, everyone's bf16 is emulated and slower than f32.
    bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    image_timers = pytorch_timers(vision, inputs.pixel_values, [2, 12], bf16)
    image_timers |= openvino_timers(vision, inputs.pixel_values, scratch, threads, bf16)
    text_timers = pytorch_timers(text, inputs.input_ids, [8, 32], bf16)
    files = (common.save_images(images, scratch / "images"), scratch / "texts.txt")
    files[1].write_text("\n".join(texts))
    with ExitStack() as stack:
        for precision in ["f32", "bf16", "int8"] if bf16 else ["f32", "int8"]:
            ask = stack.enter_context(
                common.worker("encoder_timer", threads, folder, precision, *files)
            )
            image_timers[f"ours {precision}"] = partial(ask, "images")
            text_timers[f"ours {precision}"] = partial(ask, "texts")
        common.race("Images", image_timers, len(images), rounds)
        common.race("Texts", text_timers, len(texts), rounds)


def race_ourselves(scratch: Path, rounds: int) -> None:
    """What regions cost, and what a second core gives a picture that is alone."""
    images = common.save_images(common.sample_images(24), scratch / "images")
    files = (images, common.save_sample_concepts(scratch))
    for precision in ("auto", "int8"):
        call = (common.model_folder(), precision, *files)
        with (
            common.worker("encoder_timer", 1, *call) as one,
            common.worker("encoder_timer", 2, *call) as two,
        ):
            timers = {"one core": partial(one, "singly"), "ours, two cores": partial(two, "singly")}
            common.race(f"Pictures one at a time, {precision}", timers, 24, rounds)
            timers = {"plain": partial(two, "images"), "ours, regions": partial(two, "regions")}
            common.race(f"Pictures, {precision}", timers, 24, rounds)


def race_predict(scratch: Path, model: Path, rounds: int) -> None:
    image = common.save_images(common.sample_images(1), scratch / "one") / "00000.png"
    python = [sys.executable, "-c", PYTHON_PREDICT, str(common.model_folder()), str(image)]

    def ours() -> None:
        # An empty embedding cache, so that the image really is embedded.
        os.environ["EXPLAIN_CACHE"] = tempfile.mkdtemp(dir=scratch)
        common.explain("predict", "--model", model, image)

    peer = partial(subprocess.run, python, check=True, capture_output=True)
    timers = {"transformers": common.timed(peer), "ours": common.timed(ours)}
    common.race("Whole processes on one image", timers, 1, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--predict", type=Path, metavar="MODEL", help="time `explain predict` instead"
    )
    parser.add_argument("--ourselves", action="store_true", help="time regions and lone pictures")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.predict:
            race_predict(Path(scratch), arguments.predict, arguments.rounds)
        elif arguments.ourselves:
            race_ourselves(Path(scratch), arguments.rounds)
        else:
            race_towers(Path(scratch), arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
