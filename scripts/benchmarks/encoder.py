"""Race our encoder against PyTorch, OpenVINO and ONNX Runtime on SigLIP 2, quantised or not.

Build first with `cargo build --workspace --bins --examples`. Our time includes resizing and
tokenising, and the peers' does not.
"""

import argparse
import copy
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoProcessor

from support import common, timing

PYTHON_PREDICT = """
import sys, torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel
processor = AutoImageProcessor.from_pretrained(sys.argv[1])
inputs = processor(Image.open(sys.argv[2]), return_tensors="pt")
with torch.inference_mode():
    SiglipVisionModel.from_pretrained(sys.argv[1])(**inputs)
"""


onnxruntime.disable_telemetry_events()


class Pooled(torch.nn.Module):
    def __init__(self, tower: torch.nn.Module) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, inputs: torch.Tensor) -> Any:
        return self.tower(inputs).pooler_output


Peer = Callable[[], np.ndarray]


def pytorch_peers(
    tower: Pooled, inputs: torch.Tensor, batches: list[int], bf16: bool
) -> dict[str, Peer]:
    def run(model: Pooled, values: torch.Tensor, batch: int) -> np.ndarray:
        with torch.inference_mode():
            return np.asarray(torch.cat([model(chunk) for chunk in values.split(batch)]).float())

    variants = {"f32": (tower, inputs)}
    if bf16:
        halved = inputs.bfloat16() if inputs.is_floating_point() else inputs
        variants["bf16"] = (copy.deepcopy(tower).bfloat16(), halved)
    return {
        f"PyTorch {name} /{batch}": partial(run, *variant, batch)
        for name, variant in variants.items()
        for batch in batches
    }


def openvino_peers(
    path: Path, pixels: np.ndarray, calibration: np.ndarray, threads: int, bf16: bool
) -> dict[str, Peer]:
    """One image per request, with a stream per thread and with one stream for all threads."""

    def run(queue: Any) -> np.ndarray:
        rows = {}
        queue.set_callback(
            lambda done, row: rows.update({row: done.get_output_tensor().data[0].copy()})
        )
        for row, image in enumerate(pixels):
            queue.start_async([image[None]], row)
        queue.wait_all()
        return np.stack([rows[row] for row in range(len(pixels))])

    exact, fastest = openvino.Core().read_model(path), "bf16" if bf16 else "f32"
    examples = nncf.Dataset(list(calibration[:, None]))
    quantised = nncf.quantize(
        exact.clone(), examples, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(calibration)
    )
    variants = {"f32": (exact, "f32"), fastest: (exact, fastest), "int8": (quantised, fastest)}
    peers: dict[str, Peer] = {}
    for name, (model, precision) in variants.items():
        for streams in sorted({1, threads}):
            settings = {
                "INFERENCE_PRECISION_HINT": precision,
                "INFERENCE_NUM_THREADS": threads,
                "NUM_STREAMS": streams,
            }
            compiled = openvino.Core().compile_model(model, "CPU", settings)
            queue = openvino.AsyncInferQueue(compiled, streams)
            peers[f"OpenVINO {name} x{streams}"] = partial(run, queue)
    return peers


def onnx_runtime_peer(path: Path, pixels: np.ndarray, threads: int) -> Peer:
    """Dynamic quantisation, which ONNX Runtime recommends for transformers."""
    quantised, options = path.with_name("int8.onnx"), onnxruntime.SessionOptions()
    quantize_dynamic(path, quantised, ["MatMul"], per_channel=True)
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(quantised, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda: np.concatenate([session.run(None, {name: one[None]})[0] for one in pixels])


def race_towers(scratch: Path, threads: int, rounds: int, other: Path | None) -> None:
    torch.set_num_threads(threads)
    folder, images = common.model_folder(), common.sample_images(24)
    texts = common.sample_concepts()[:32]
    model, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    inputs = processor(images=images, text=texts, padding="max_length", return_tensors="pt")
    calibration = processor(images=common.sample_split("train")[0][:64], return_tensors="np")
    vision, pixels = Pooled(model.vision_model).eval(), inputs.pixel_values
    # Without the instructions, everyone's bf16 is emulated and slower than f32.
    bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    path = scratch / "vision.onnx"
    torch.onnx.export(vision, (pixels[:1],), path, verbose=False)
    peers = pytorch_peers(vision, pixels, [2, 12], bf16)
    peers |= openvino_peers(path, pixels.numpy(), calibration.pixel_values, threads, bf16)
    peers["ONNX Runtime int8"] = onnx_runtime_peer(path, pixels.numpy(), threads)
    embeddings = {name: common.unit(peer()) for name, peer in peers.items()}
    image_timers = {name: timing.timed(peer) for name, peer in peers.items()}
    text_peers = pytorch_peers(Pooled(model.text_model), inputs.input_ids, [8, 32], bf16)
    text_timers = {name: timing.timed(peer) for name, peer in text_peers.items()}
    files = (common.save_images(images, scratch / "images"), scratch / "texts.txt")
    files[1].write_text("\n".join(texts))
    with ExitStack() as stack:
        for precision in ["f32", "bf16", "int8"] if bf16 else ["f32", "int8"]:
            name, call = f"ours {precision}", (threads, folder, precision, *files)
            ask = stack.enter_context(timing.worker("encoder_timer", *call))
            image_timers[name], text_timers[name] = partial(ask, "images"), partial(ask, "texts")
            image_timers[f"{name}, traced"] = partial(ask, "regions")
            pictures = sorted(files[0].iterdir())
            embeddings[name] = common.embed(
                scratch, f"--precision={precision}", "--images", *pictures
            )
        if other:
            ask = stack.enter_context(timing.worker(other, threads, folder, "auto", *files))
            image_timers["ours, other build"] = partial(ask, "images")
        exact = embeddings["PyTorch f32 /2"]
        cosines = {
            name: f"worst cosine {(rows * exact).sum(axis=1).min():.4f}"
            for name, rows in embeddings.items()
        }
        timing.race("Images", image_timers, len(images), rounds, cosines)
        timing.race("Texts", text_timers, len(texts), rounds)


def race_ourselves(scratch: Path, rounds: int) -> None:
    """What a second core gives a picture that is alone."""
    images = common.save_images(common.sample_images(24), scratch / "images")
    files = (images, common.save_sample_concepts(scratch))
    for precision in ("auto", "int8"):
        call = (common.model_folder(), precision, *files)
        with (
            timing.worker("encoder_timer", 1, *call) as one,
            timing.worker("encoder_timer", 2, *call) as two,
        ):
            timers = {"one core": partial(one, "singly"), "ours, two cores": partial(two, "singly")}
            timing.race(f"Pictures one at a time, {precision}", timers, 24, rounds)


def race_predict(scratch: Path, model: Path, rounds: int) -> None:
    image = common.save_images(common.sample_images(1), scratch / "one") / "00000.png"
    python = [sys.executable, "-c", PYTHON_PREDICT, str(common.model_folder()), str(image)]

    def ours() -> None:
        # An empty embedding cache, so that the image really is embedded.
        os.environ["EXPLAIN_CACHE"] = tempfile.mkdtemp(dir=scratch)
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
    parser.add_argument("--ourselves", action="store_true", help="time lone pictures")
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
