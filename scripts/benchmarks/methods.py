"""Measure each method's accuracy and concept precision, with an ablation of the grounded method.

The config must be of kind `npy`, with `concepts.embeddings` and `concepts.relevant`. Each seed
draws nine tenths of the training images, and its own validation set. The output is the rows of a
Markdown table, with a column for each sparsity.
"""

import argparse
import json
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from support import common, splice

VARIANTS = {
    "grounded": [],
    "without centring": ["grounding.centre=false"],
    "without non-negativity": ["grounding.non_negative=false"],
    "without anchors": ["grounding.anchor=0"],
    "without the gate": ["grounding.gate=0"],
    "without the gate's prior": ["grounding.prior=0"],
    "without tied weights": ["grounding.tie=0"],
    "paper": ["coding.method=paper"],
}


def run_metrics(config: Path, settings: list[str]) -> Any:
    """Run the config with some KEY=VALUE settings changed, and return the run's metrics."""
    overrides = [f"--set={setting}" for setting in ["report.baselines=false", *settings]]

    with tempfile.TemporaryDirectory() as out:
        common.explain("--config", config, "--out", out, *overrides)
        return common.read_metrics(Path(out))


def format_percentages(shares: list[float]) -> str:
    """Format the mean and half the range."""
    percentages = 100 * np.array(shares)
    return f"{percentages.mean():.1f} ± {np.ptp(percentages) / 2:.1f}"


def our_cell(config: Path, settings: list[str], sparsity: int, seeds: int) -> str:
    """Run once with each seed, and format the accuracy and the concept precision."""
    runs = [
        run_metrics(config, [*settings, f"seed={seed}", f"coding.sparsity={sparsity}"])
        for seed in range(seeds)
    ]

    accuracy = format_percentages([metrics["accuracy"] for metrics in runs])
    precision = format_percentages([metrics["concept_precision"] for metrics in runs])
    return f"{accuracy} / {precision}"


def best_accuracy(train: np.ndarray, test: np.ndarray, files: dict[str, Path]) -> float:
    """Classify the codes with the penalty that suits the test set best, which favours the peer."""
    train_labels = np.load(files["train_labels"])
    test_labels = np.load(files["test_labels"])
    scale = np.sqrt(np.mean(np.sum(train**2, axis=1)))

    accuracies = []
    for penalty in (0.1, 1.0):
        classifier = LogisticRegression(C=1 / penalty, max_iter=500)
        classifier.fit(train / scale, train_labels)
        accuracies.append(float(classifier.score(test / scale, test_labels)))

    return max(accuracies)


def concept_precision(test: np.ndarray, files: dict[str, Path]) -> float:
    """Return the share of the codes' concepts that are listed as relevant to the true class."""
    concepts = files["file"].read_text().lower().splitlines()
    classes = files["classes"].read_text().splitlines()
    relevant = json.loads(files["relevant"].read_text().lower())

    is_relevant_to_class = np.array([np.isin(concepts, relevant[name]) for name in classes])
    is_relevant_to_image = is_relevant_to_class[np.load(files["test_labels"])]
    return float(is_relevant_to_image[test > 0].mean())


def splice_cell(files: dict[str, Path], sparsity: int) -> str:
    """Format the accuracy and concept precision of SpLiCE's method, on all the training images."""
    atoms = np.load(files["embeddings"])
    train_images = np.load(files["train"])
    train = splice.code(atoms, train_images, train_images, sparsity)
    test = splice.code(atoms, train_images, np.load(files["test"]), sparsity)

    accuracy = best_accuracy(train, test, files)
    precision = concept_precision(test, files)
    return f"{100 * accuracy:.1f} / {100 * precision:.1f}"


def config_files(config: Path) -> dict[str, Path]:
    """Return the paths in a config's `data` and `concepts` sections, by their keys."""
    sections = tomllib.loads(config.read_text())
    values = sections["data"] | sections["concepts"]
    return {key: config.parent / value for key, value in values.items()}


def print_row(name: str, cells: list[str]) -> None:
    print("", name, *cells, "", sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--sparsity", type=int, nargs="+", default=[5, 10])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()

    files = config_files(arguments.config)
    train_count = len(np.load(files["train_labels"]))
    limit = f"data.train_limit={train_count * 9 // 10}"

    for name, settings in VARIANTS.items():
        cells = [
            our_cell(arguments.config, [*settings, limit], sparsity, arguments.seeds)
            for sparsity in arguments.sparsity
        ]
        print_row(name, cells)

    print_row("SpLiCE's method", [splice_cell(files, sparsity) for sparsity in arguments.sparsity])


if __name__ == "__main__":
    main()
