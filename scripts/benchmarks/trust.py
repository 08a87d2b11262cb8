"""Measure how often the guarantees of error and recall hold, and how well new classes are flagged.

`--embeddings` tests the guarantees on many random splits of ready embeddings. FOLDER holds
train.npy, test.npy, train_labels.npy, test_labels.npy, concepts.npy and classes.txt.
`--sets` leaves each class out of training in turn, and sees whether it is flagged as unfamiliar.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from generators.synthetic import CONFIG
from support import common

RANDOM_SPLITS = 40

# The test of new classes lets this share of the familiar pictures be flagged.
FALSE_ALARM_RATE = 0.1


@dataclass(frozen=True)
class Scenario:
    """A way to build the training set, under which the guarantees must still hold."""

    name: str
    # The guarantee that is tested allows this error rate among the pictures that are answered.
    max_error: float
    # Each training row appears this many times, and the repeats are not independent examples.
    repeats: int = 1
    # Each repeat gets Gaussian noise with this standard deviation in every dimension.
    noise: float = 0.0
    # The program is told which rows belong together, and need not find that out.
    declares_groups: bool = False


SCENARIOS = [
    Scenario("plain", max_error=0.02),
    Scenario("copies", max_error=0.05, repeats=5, noise=0.002),
    # With this much noise, a group's rows are too far apart to be found as copies.
    Scenario("groups", max_error=0.05, repeats=5, noise=0.008, declares_groups=True),
]


@dataclass(frozen=True)
class Pool:
    """A dataset's training and test rows together, from which new splits are drawn."""

    embeddings: np.ndarray
    labels: np.ndarray
    train_count: int


@dataclass(frozen=True)
class Novelty:
    """How well the pictures of a class that was left out are told from the other test pictures."""

    caught_share: float
    false_alarm_share: float
    auroc: float


def read_pool(source: Path) -> Pool:
    train_labels = np.load(source / "train_labels.npy")
    return Pool(
        embeddings=np.concatenate([np.load(source / "train.npy"), np.load(source / "test.npy")]),
        labels=np.concatenate([train_labels, np.load(source / "test_labels.npy")]),
        train_count=len(train_labels),
    )


def write_random_split(pool: Pool, scenario: Scenario, seed: int, scratch: Path) -> None:
    """Write each split's embeddings, labels and groups. A row's group is its index in the pool."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(pool.labels))

    # Fewer distinct rows are drawn when they are repeated, which keeps the runs short.
    distinct_count = pool.train_count if scenario.repeats == 1 else pool.train_count // 3
    rows_by_split = {
        "train": order[:distinct_count].repeat(scenario.repeats),
        "test": order[distinct_count:],
    }

    for split, rows in rows_by_split.items():
        embeddings = pool.embeddings[rows]
        if split == "train":
            noise = rng.standard_normal(embeddings.shape, np.float32) * scenario.noise
            embeddings = embeddings + noise

        np.save(scratch / f"{split}.npy", embeddings)
        np.save(scratch / f"{split}_labels.npy", pool.labels[rows])
        np.savetxt(scratch / f"{split}.txt", rows, "%d")


def run_split(concepts: Path, scenario: Scenario, seed: int, scratch: Path) -> Any:
    """Run on the split that was written last, and return the run's metrics."""
    settings = ["--set=report.baselines=false", f"--set=seed={seed}"]
    if scenario.declares_groups:
        for split in ("train", "test"):
            settings.append(f"--set=data.{split}_groups={scratch / split}.txt")

    inputs = ["--config", scratch / "run.toml", "--concepts", concepts]
    common.explain(*inputs, *settings, "--out", scratch / "run")
    return common.read_metrics(scratch / "run")


def print_guarantees(scenario: Scenario, runs: list[Any]) -> None:
    """Print in how many runs each guarantee held, and how many pictures were sent to review."""
    reviewed_shares = []
    error_holds = []
    recall_holds_by_class = []
    for metrics in runs:
        outcome = next(
            row for row in metrics["holding_back"] if row["max_error"] == scenario.max_error
        )
        reviewed_shares.append(1 - outcome["coverage"])
        # There is no error rate when every picture was sent to review.
        error_holds.append((outcome["error"] or 0) <= scenario.max_error)
        recall_holds_by_class.append(
            [row["caught"] >= row["min_recall"] for row in metrics["min_recall"]]
        )

    worst_class_holds = np.sum(recall_holds_by_class, axis=0).min()
    unfamiliar_share = np.mean([metrics["unfamiliar"] for metrics in runs])
    print(
        f"{scenario.name}: error at most {scenario.max_error:.0%} "
        f"in {sum(error_holds)} of {len(runs)} splits, "
        f"with {np.mean(reviewed_shares):.1%} marked; "
        f"a recall of 90% in {worst_class_holds} for the worst class; "
        f"{unfamiliar_share:.2%} unfamiliar where 1% is asked",
        flush=True,
    )


def measure_guarantees(source: Path, concepts: Path, scratch: Path) -> None:
    """Run every scenario on many random splits of the embeddings in `source`."""
    pool = read_pool(source)
    (scratch / "run.toml").write_text(CONFIG)
    shutil.copy(source / "classes.txt", scratch)
    shutil.copy(source / "concepts.npy", scratch / "atoms.npy")

    for scenario in SCENARIOS:
        runs = []
        for seed in range(RANDOM_SPLITS):
            write_random_split(pool, scenario, seed, scratch)
            runs.append(run_split(concepts, scenario, seed, scratch))

        print_guarantees(scenario, runs)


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
    pictures = common.predict(run, test_folder, f"--false-alarms={FALSE_ALARM_RATE}")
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
    parser.add_argument("--embeddings", type=Path, nargs=2, metavar=("FOLDER", "CONCEPTS"))
    parser.add_argument("--sets", type=Path, nargs="*", default=[], help="each {train,test}/CLASS")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if arguments.embeddings:
            folder, concepts = arguments.embeddings
            measure_guarantees(folder, concepts, Path(scratch))

        for source in arguments.sets:
            measure_novelty(source, Path(scratch))


if __name__ == "__main__":
    main()
