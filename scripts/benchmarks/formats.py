"""Time a dry run in each format at two sizes, and measure the memory that Parquet takes."""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from generators.exports import WRITERS, Export, noisy_examples
from support.common import BUILD, TINY_ENCODER

LABELS = [f"kind {letter}" for letter in "abcdefghij"]
SIZES = (10_000, 100_000)

# A picture of this side takes 100 kB, as a photograph for training often does.
LARGE_SIDE = 183
LARGE_COUNT = 20_000

# A child starts with its parent's peak, so a small process stands between this one and the program.
PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds_of_dry_run(images: Path, out: Path) -> float:
    """Return the shortest of three times."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        command = [BUILD / "explain", "--images", images, "--dry-run", "--out", out]
        subprocess.run([str(part) for part in command], check=True, capture_output=True)
        times.append(time.perf_counter() - start)

    return min(times)


def time_formats() -> None:
    examples = noisy_examples(LABELS, max(SIZES), side=8)
    print("| Format | 10,000 pictures | 100,000 pictures | Ratio |")

    for name, write in WRITERS.items():
        times = []
        for size in SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                write(Export(Path(scratch, "set"), examples[:size]))
                times.append(seconds_of_dry_run(Path(scratch, "set"), Path(scratch, "out")))

        small, large = times
        print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)


def write_large_set(scratch: Path) -> None:
    """Write the same 2 GB of pictures as files, and as Parquet with pyarrow's default pages."""
    rng = np.random.default_rng(0)
    schema = pa.schema([("image", pa.binary()), ("label", pa.string())])

    with pq.ParquetWriter(scratch / "set.parquet", schema) as writer:
        for first in range(0, LARGE_COUNT, 5000):
            rows = []
            for index in range(first, first + 5000):
                file = io.BytesIO()
                pixels = rng.integers(0, 256, (LARGE_SIDE, LARGE_SIDE, 3), np.uint8)
                Image.fromarray(pixels).save(file, "BMP")

                label = LABELS[index % len(LABELS)]
                rows.append({"image": file.getvalue(), "label": label})
                Export(scratch / "files", []).put(f"{label}/{index}.bmp", file.getvalue())

            writer.write_table(pa.Table.from_pylist(rows, schema))


def measure_memory() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_large_set(scratch)
        (scratch / "words.txt").write_text("fur\nsand\nglass\nwheels\n")

        for source in ("files", "set.parquet"):
            command = [BUILD / "explain", "--images", scratch / source, "--encoder", TINY_ENCODER]
            command += ["--concepts", scratch / "words.txt", "--out", scratch / f"run of {source}"]
            environment = {**os.environ, "EXPLAIN_CACHE": str(scratch / f"cache of {source}")}

            start = time.perf_counter()
            measured = [sys.executable, "-c", PEAK_OF_CHILD, *map(str, command)]
            kilobytes = int(subprocess.check_output(measured, env=environment))
            print(f"{source}: {kilobytes / 1000:.0f} MB, {time.perf_counter() - start:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["time", "memory"])
    only = parser.parse_args().only

    if only != "memory":
        time_formats()
    if only != "time":
        measure_memory()


if __name__ == "__main__":
    main()
