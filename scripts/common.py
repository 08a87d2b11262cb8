"""What the scripts share: the built programs, the sample's images, and fair timing."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
MODEL = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"

Timer = Callable[[], float]


def explain(*arguments: object) -> str:
    """Run the program that `cargo build` made, and return what it printed."""
    command = [str(part) for part in (BUILD / "explain", *arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def model_folder() -> Path:
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.model", "*.safetensors"]
    return Path(snapshot_download(MODEL, revision=REVISION, allow_patterns=patterns))


def sample_images(count: int) -> list[Image.Image]:
    """The first test images of the CIFAR-10 sample."""
    records = np.fromfile(ROOT / "data/cifar10-sample/test_batch.bin", np.uint8).reshape(-1, 3073)
    planes = records[:count, 1:].reshape(-1, 3, 32, 32)
    return [Image.fromarray(image) for image in planes.transpose(0, 2, 3, 1)]


def draw_photographs(folder: Path, count: int) -> list[Path]:
    """A seeded draw of the JPEG files anywhere under a folder."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    return [files[index] for index in np.random.default_rng(0).permutation(len(files))[:count]]


def sample_concepts() -> list[str]:
    lines = (ROOT / "concepts/cifar10.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("# ")]


def save_images(images: list[Image.Image], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        image.save(folder / f"{index:05}.png")
    return folder


def embed(scratch: Path, *arguments: object) -> np.ndarray:
    explain("embed", *arguments, "--out", scratch / "embedded.npy")
    return np.asarray(np.load(scratch / "embedded.npy"))


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True))


def timed(work: Callable[[], object]) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return timer


@contextmanager
def worker(example: str, threads: int, *arguments: object) -> Iterator[Callable[[str], float]]:
    """Start one of the timer examples, which answers each request with its seconds."""
    command = [str(part) for part in (BUILD / "examples" / example, *arguments)]
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:

        def ask(request: str) -> float:
            assert process.stdin and process.stdout
            print(request, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield ask


def race(title: str, timers: Mapping[str, Timer], items: int, rounds: int) -> None:
    """Alternate the timers, and print each one's rate and its ratio to the fastest peer.

    Names that start with "ours" are not peers. A first round warms up and does not count.
    """
    rates: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds + 1):
        for name, timer in timers.items():
            time.sleep(0.3)  # A peer's idle threads spin for a while.
            rates[name].append(items / timer())
    medians = {name: statistics.median(values[1:]) for name, values in rates.items()}
    best = max(rate for name, rate in medians.items() if not name.startswith("ours"))
    print(f"{title}, per second: median (lowest to highest) of {rounds} rounds")
    for name, (_, *values) in rates.items():
        spread = f"({min(values):.2f} to {max(values):.2f})"
        print(
            f"  {name:18}{medians[name]:11.2f} {spread:26}{medians[name] / best:6.2f}x", flush=True
        )
