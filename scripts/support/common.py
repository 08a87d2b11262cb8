"""What the scripts share: the built programs, the sample's images, and fair timing."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
PINNED = {
    "siglip": ("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    "siglip2": ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"),
}

Timer = Callable[[], float]


def explain(*arguments: object) -> str:
    """Run the program that `cargo build` made, and return what it printed."""
    command = [str(part) for part in (BUILD / "explain", *arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def model_folder(name: str = "siglip2") -> Path:
    """A short name or a hub id, downloaded by Python's client."""
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.model", "*.safetensors"]
    model, revision = PINNED.get(name, (name, "main"))
    return Path(snapshot_download(model, revision=revision, allow_patterns=patterns))


def sample_split(split: str) -> tuple[list[Image.Image], list[int]]:
    """The CIFAR-10 sample's "train" or "test" pictures, and their labels."""
    name = "test_batch.bin" if split == "test" else "data_batch_1.bin"
    records = np.fromfile(ROOT / "data/cifar10-sample" / name, np.uint8).reshape(-1, 3073)
    pixels = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return [Image.fromarray(image) for image in pixels], records[:, 0].tolist()


def sample_images(count: int) -> list[Image.Image]:
    return sample_split("test")[0][:count]


def draw_photographs(folder: Path, count: int) -> list[Path]:
    """A seeded draw of the JPEG files anywhere under a folder."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    return [files[index] for index in np.random.default_rng(0).permutation(len(files))[:count]]


def read_list(path: Path) -> list[str]:
    return [line for line in path.read_text().splitlines() if line and not line.startswith("# ")]


def sample_concepts() -> list[str]:
    """The parts, textures and settings of the CIFAR-10 list, without its broader words."""
    return read_list(ROOT / "concepts/cifar10.txt")[:200]


def save_sample_concepts(folder: Path) -> Path:
    (folder / "concepts.txt").write_text("\n".join(sample_concepts()))
    return folder / "concepts.txt"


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
def worker(
    example: str | Path, threads: int, *arguments: object
) -> Iterator[Callable[[str], float]]:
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


def race(
    title: str,
    timers: Mapping[str, Timer],
    items: int,
    rounds: int,
    notes: Mapping[str, str] = {},
) -> None:
    """Alternate the timers, and print each one's best rate and its ratio to the fastest peer.

    Names that start with "ours" are not peers. A shared machine only ever slows a round down.
    """
    rates: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            time.sleep(0.3)  # A peer's idle threads spin for a while.
            rates[name].append(items / timer())
    peer = max(max(values) for name, values in rates.items() if not name.startswith("ours"))
    print(f"{title}, per second: the best (and the worst) of {rounds} rounds")
    for name, values in rates.items():
        figures = f"{max(values):11.2f} ({min(values):9.2f}){max(values) / peer:6.2f}x"
        print(f"  {name:20}{figures} {notes.get(name, '')}", flush=True)
