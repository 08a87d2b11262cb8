"""Accuracy and concept precision of each method, and of the grounded one with each step taken away.

The config must be of kind `npy`, with `concepts.embeddings` and `concepts.relevant`. A seed draws
nine tenths of the training images, and the validation split.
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


def run(config: Path, settings: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as out:
        overrides = [f"--set={setting}" for setting in ["report.baselines=false", *settings]]
        common.explain("--config", config, "--out", out, *overrides)
        return json.loads(Path(out, "metrics.json").read_text())


def cell(runs: list[Any]) -> str:
    """The mean of each measure, and half its range."""
    measures = [[100 * run[key] for run in runs] for key in ("accuracy", "concept_precision")]
    return " / ".join(f"{np.mean(values):.1f} ± {np.ptp(values) / 2:.1f}" for values in measures)


def splice_cell(files: dict[str, Path], sparsity: int) -> str:
    """On all the training images, with the penalty that suits the test images best."""
    arrays = {key: np.load(path) for key, path in files.items() if path.suffix == ".npy"}
    train, test = (
        splice.code(arrays["embeddings"], arrays["train"], arrays[split], sparsity)
        for split in ("train", "test")
    )
    scale = np.sqrt(np.mean(np.sum(train**2, axis=1)))
    accuracy = max(
        LogisticRegression(C=1 / l2, max_iter=500)
        .fit(train / scale, arrays["train_labels"])
        .score(test / scale, arrays["test_labels"])
        for l2 in (0.1, 1.0)
    )
    concepts = files["file"].read_text().lower().splitlines()
    lists = json.loads(files["relevant"].read_text().lower())
    listed = np.array(
        [np.isin(concepts, lists[name]) for name in files["classes"].read_text().splitlines()]
    )
    precision = listed[arrays["test_labels"]][test > 0].mean()
    return f"{100 * accuracy:.1f} / {100 * precision:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--sparsity", type=int, nargs="+", default=[5, 10])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    config = tomllib.loads(arguments.config.read_text())
    files = {
        key: arguments.config.parent / value
        for section in ("data", "concepts")
        for key, value in config[section].items()
    }
    limit = f"data.train_limit={len(np.load(files['train_labels'])) * 9 // 10}"
    for name, settings in VARIANTS.items():
        cells = [
            cell(
                [
                    run(
                        arguments.config, [*settings, limit, f"seed={seed}", f"coding.sparsity={k}"]
                    )
                    for seed in range(arguments.seeds)
                ]
            )
            for k in arguments.sparsity
        ]
        print("", name, *cells, "", sep=" | ", flush=True)
    print(
        "", "SpLiCE's method", *(splice_cell(files, k) for k in arguments.sparsity), "", sep=" | "
    )


if __name__ == "__main__":
    main()
