"""Measure how well pictures of a class that a model has never seen are flagged as unfamiliar.

Each class of a dataset is left out of training in turn.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from support import common

# The test of new classes lets this share of the familiar pictures be flagged.
FALSE_ALARM_RATE = 0.1


@dataclass(frozen=True)
class Novelty:
    """How well the pictures of a class that was left out are told from the other test pictures."""

    caught_share: float
    false_alarm_share: float
    auroc: float


def train_on_classes(source: Path, classes: set[str], scratch: Path) -> Path:
    """Train on some of a dataset's classes, through links to their folders, and return the run."""
    dataset = scratch / "set"
    shutil.rmtree(dataset, ignore_errors=True)
    for split in ("train", "test"):
        (dataset / split).mkdir(parents=True)
        for name in classes:
            (dataset / split / name).symlink_to(source.resolve() / split / name)

    options = ["--encoder=siglip2", "--set=report.baselines=false", "--set=coding.method=grounded"]
    common.explain("--images", dataset, *options, "--out", scratch / "run")
    return scratch / "run"


def score_novelty(run: Path, test_folder: Path, new_class: str) -> Novelty:
    """Predict all the test pictures, including those of a class that the run has never seen."""
    pictures = common.predict(
        run, test_folder, "--no-explain", f"--false-alarms={FALSE_ALARM_RATE}"
    )
    is_new = np.array([Path(picture["image"]).parent.name == new_class for picture in pictures])
    is_flagged = np.array([picture["unfamiliar"] for picture in pictures])

    return Novelty(
        caught_share=is_flagged[is_new].mean(),
        false_alarm_share=is_flagged[~is_new].mean(),
        auroc=roc_auc_score(is_new, [picture["novelty"] for picture in pictures]),
    )


def measure_novelty(source: Path, scratch: Path) -> None:
    """Leave each class of a dataset out in turn, and print the means over the classes."""
    classes = {path.name for path in (source / "train").iterdir()}

    results = []
    for left_out in sorted(classes):
        run = train_on_classes(source, classes - {left_out}, scratch)
        results.append(score_novelty(run, source / "test", left_out))

    caught = [result.caught_share for result in results]
    false_alarms = np.mean([result.false_alarm_share for result in results])
    auroc = np.mean([result.auroc for result in results])
    print(
        f"{source.name}: {np.mean(caught):.0%} caught (lowest class {min(caught):.0%}) "
        f"at {false_alarms:.0%} false alarms, AUROC {auroc:.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sets", type=Path, nargs="+", required=True, help="each {train,test}/CLASS"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        for source in arguments.sets:
            measure_novelty(source, Path(scratch))


if __name__ == "__main__":
    main()
