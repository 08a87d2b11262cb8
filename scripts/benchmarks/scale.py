"""Time a whole run at ImageNet's shape, and at a tenth of it, on made-up embeddings."""

import argparse
import json
import resource
import tempfile
from pathlib import Path

from generators.synthetic import write_arrays
from support.common import explain
from support.timing import timed

TRAIN, TEST, ATOMS, CLASSES = 1_281_167, 50_000, 4523, 1000


def measure(one_in: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        config = write_arrays(Path(name), TRAIN // one_in, TEST // one_in, ATOMS, CLASSES)
        out = Path(name) / "run"
        seconds = timed(lambda: explain("--config", config, "--out", out))()
        metrics = json.loads((out / "metrics.json").read_text())
        report = (out / "report.html").stat().st_size / 1e6
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"{metrics['train_images']} images: {seconds:.0f} s, peak so far {peak:.1f} GB,", end=" ")
    print(f"accuracy {metrics['accuracy']:.3f}, report {report:.1f} MB")
    print(" ", {stage: round(time) for stage, time in metrics["seconds"].items()}, flush=True)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tenth", "whole"])
    if only := parser.parse_args().only:
        measure(10 if only == "tenth" else 1)
    else:
        tenth = measure(10)
        print(f"The whole took {measure(1) / tenth:.1f} times as long as the tenth.")
