"""Runs an encoder in PyTorch, OpenVINO and ONNX Runtime, for the encoder's benchmark."""

import copy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic

onnxruntime.disable_telemetry_events()

# A peer embeds the inputs that it was made with, and returns a row for each.
Peer = Callable[[], np.ndarray]


class Pooled(torch.nn.Module):
    """An image or text tower that returns only its embedding, which makes it easy to export."""

    def __init__(self, tower: torch.nn.Module) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, inputs: torch.Tensor) -> Any:
        return self.tower(inputs).pooler_output


def cpu_has_bf16() -> bool:
    """Say whether the CPU has bf16 instructions. Without them, bf16 is slower than f32."""
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def run_pytorch(tower: Pooled, inputs: torch.Tensor, batch_size: int) -> np.ndarray:
    with torch.inference_mode():
        batches = [tower(batch) for batch in inputs.split(batch_size)]
        return np.asarray(torch.cat(batches).float())


def pytorch_peers(tower: Pooled, inputs: torch.Tensor, batch_sizes: list[int]) -> dict[str, Peer]:
    """Make a peer for each precision and batch size."""
    runners = {"f32": partial(run_pytorch, tower, inputs)}
    if cpu_has_bf16():
        # Pixels are converted, but a text's token ids stay integers.
        bf16_inputs = inputs.bfloat16() if inputs.is_floating_point() else inputs
        runners["bf16"] = partial(run_pytorch, copy.deepcopy(tower).bfloat16(), bf16_inputs)

    return {
        f"PyTorch {precision} /{batch_size}": partial(runner, batch_size)
        for precision, runner in runners.items()
        for batch_size in batch_sizes
    }


def run_openvino(queue: Any, pixels: np.ndarray) -> np.ndarray:
    """Send the queue one image per request, and collect the answers in the images' order."""
    rows = {}

    def keep_answer(request: Any, index: int) -> None:
        rows[index] = request.get_output_tensor().data[0].copy()

    queue.set_callback(keep_answer)
    for index, image in enumerate(pixels):
        queue.start_async([image[None]], index)
    queue.wait_all()

    return np.stack([rows[index] for index in range(len(pixels))])


def openvino_peers(
    onnx_file: Path, pixels: np.ndarray, calibration: np.ndarray, threads: int
) -> dict[str, Peer]:
    """Make peers for each precision, with one stream for all threads and with one for each.

    `calibration` holds the pictures from which the int8 model learns its activations' ranges.
    """
    model = openvino.Core().read_model(onnx_file)
    quantised = nncf.quantize(
        model.clone(),
        nncf.Dataset(list(calibration[:, None])),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(calibration),
    )

    # The int8 model does its remaining floating-point work in the fastest precision.
    fastest = "bf16" if cpu_has_bf16() else "f32"
    variants = {"f32": (model, "f32"), fastest: (model, fastest), "int8": (quantised, fastest)}

    peers: dict[str, Peer] = {}
    for name, (variant, precision) in variants.items():
        for streams in sorted({1, threads}):
            settings = {
                "INFERENCE_PRECISION_HINT": precision,
                "INFERENCE_NUM_THREADS": threads,
                "NUM_STREAMS": streams,
            }
            compiled = openvino.Core().compile_model(variant, "CPU", settings)
            queue = openvino.AsyncInferQueue(compiled, streams)
            peers[f"OpenVINO {name} x{streams}"] = partial(run_openvino, queue, pixels)

    return peers


def onnx_runtime_peer(onnx_file: Path, pixels: np.ndarray, threads: int) -> Peer:
    """Make an int8 peer by dynamic quantisation, which ONNX Runtime recommends for transformers."""
    quantised = onnx_file.with_name("int8.onnx")
    quantize_dynamic(onnx_file, quantised, ["MatMul"], per_channel=True)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(quantised, options, ["CPUExecutionProvider"])
    input_name = session.get_inputs()[0].name

    def run() -> np.ndarray:
        rows = [session.run(None, {input_name: image[None]})[0] for image in pixels]
        return np.concatenate(rows)

    return run
