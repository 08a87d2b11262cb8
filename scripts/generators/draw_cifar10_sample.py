"""Draw the CIFAR-10 sample in data/: 50 images per class from each official split."""

import argparse
from pathlib import Path

import numpy as np

PER_CLASS = 50
RECORD_BYTES = 1 + 3 * 32 * 32
SAMPLE = Path(__file__).resolve().parents[2] / "data" / "cifar10-sample"


def draw(batches: list[Path], rng: np.random.Generator) -> np.ndarray:
    """Choose `PER_CLASS` records of each class from the batch files, and keep their order."""
    records = np.concatenate([np.fromfile(path, np.uint8) for path in batches])
    records = records.reshape(-1, RECORD_BYTES)

    # The first byte of a record is its label.
    rows = [
        rng.choice(np.flatnonzero(records[:, 0] == label), PER_CLASS, replace=False)
        for label in range(10)
    ]
    return np.take(records, np.sort(np.concatenate(rows)), axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("official", type=Path, help="the folder cifar-10-batches-bin")
    official = parser.parse_args().official

    rng = np.random.default_rng(0)
    SAMPLE.mkdir(parents=True, exist_ok=True)

    train = [official / f"data_batch_{number}.bin" for number in range(1, 6)]
    draw(train, rng).tofile(SAMPLE / "data_batch_1.bin")
    draw([official / "test_batch.bin"], rng).tofile(SAMPLE / "test_batch.bin")

    classes = (official / "batches.meta.txt").read_text().split()
    (SAMPLE / "batches.meta.txt").write_text("\n".join(classes) + "\n")


if __name__ == "__main__":
    main()
