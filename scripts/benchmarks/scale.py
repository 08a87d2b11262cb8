"""Time a whole run at ImageNet's size, and at a tenth of it, on synthetic embeddings."""

import argparse
import resource
import tempfile
from pathlib import Path

from generators.synthetic import write_arrays
from support.common import explain, read_metrics
from support.timing import timed

TRAIN_IMAGES = 1_281_167
TEST_IMAGES = 50_000
CONCEPTS = 4523
CLASSES = 1000


def measure(divisor: int) -> float:
    """Run with the numbers of images divided by `divisor`, print the costs, and return seconds."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        config = write_arrays(
            scratch, TRAIN_IMAGES // divisor, TEST_IMAGES // divisor, CONCEPTS, CLASSES
        )

        run = scratch / "run"
        timer = timed(lambda: explain("--config", config, "--out", run))
        seconds = timer()

        metrics = read_metrics(run)
        report_mb = (run / "report.html").stat().st_size / 1e6

    # Linux gives the peak of all the child processes so far, in KiB.
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9

    print(
        f"{metrics['train_images']} images: {seconds:.0f} s, peak so far {peak_gb:.1f} GB, "
        f"accuracy {metrics['accuracy']:.3f}, report {report_mb:.1f} MB"
    )
    print(" ", {stage: round(time) for stage, time in metrics["seconds"].items()}, flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tenth", "whole"])
    arguments = parser.parse_args()

    if arguments.only:
        measure(divisor=10 if arguments.only == "tenth" else 1)
        return

    tenth = measure(divisor=10)
    whole = measure(divisor=1)
    print(f"The whole took {whole / tenth:.1f} times as long as the tenth.")


if __name__ == "__main__":
    main()
