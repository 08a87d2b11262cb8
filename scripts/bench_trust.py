"""Measure holding back on ready embeddings, and novelty on pictures of a class that is left out."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import common
from synthetic import CONFIG

RATE, SPLITS, FALSE_ALARMS = 0.02, 20, 0.1


def holding_back(source: Path, concepts: Path, scratch: Path) -> None:
    """`source` has train.npy, test.npy, their labels, concepts.npy and classes.txt."""
    rows, labels = (
        np.concatenate([np.load(source / f"{split}{kind}.npy") for split in ("train", "test")])
        for kind in ("", "_labels")
    )
    count, results = len(np.load(source / "train_labels.npy")), []
    (scratch / "run.toml").write_text(CONFIG)
    shutil.copy(source / "classes.txt", scratch)
    shutil.copy(source / "concepts.npy", scratch / "atoms.npy")
    for seed in range(SPLITS):
        order = np.random.default_rng(seed).permutation(len(rows))
        for name, drawn in (("train", order[:count]), ("test", order[count:])):
            np.save(scratch / f"{name}.npy", rows[drawn])
            np.save(scratch / f"{name}_labels.npy", labels[drawn])
        options = ["--concepts", concepts, "--set", f"seed={seed}", "--set=report.baselines=false"]
        common.explain("--config", scratch / "run.toml", *options, "--out", scratch / "run")
        table = json.loads((scratch / "run/metrics.json").read_text())["holding_back"]
        results += [
            (row["error"], 1 - row["coverage"]) for row in table if row["max_error"] == RATE
        ]
    errors, marked = np.array(results).T
    print(f"Error at most {RATE:.0%} in {(errors <= RATE).sum()} of {SPLITS} splits", end=" ")
    print(f"(mean {errors.mean():.2%}, worst {errors.max():.2%}); {marked.mean():.1%} marked")


def novelty(source: Path, scratch: Path) -> None:
    classes, results = sorted(path.name for path in (source / "train").iterdir()), []
    for gone in classes:
        shutil.rmtree(scratch / "set", ignore_errors=True)
        (scratch / "set").mkdir()
        for name in set(classes) - {gone}:
            for split in ("train", "test"):
                (scratch / "set" / split).mkdir(exist_ok=True)
                (scratch / "set" / split / name).symlink_to(source.resolve() / split / name)
        options = [
            "--encoder=siglip2",
            "--set=report.baselines=false",
            "--set=coding.method=grounded",
        ]
        common.explain("--images", scratch / "set", *options, "--out", scratch / "run")
        options = ["--json", f"--false-alarms={FALSE_ALARMS}", f"--model={scratch / 'run'}"]
        found = [
            *map(json.loads, common.explain("predict", *options, source / "test").splitlines())
        ]
        is_new = np.array([Path(why["image"]).parent.name == gone for why in found])
        flags, scores = (
            np.array([why[field] for why in found]) for field in ("unfamiliar", "novelty")
        )
        results.append((flags[is_new].mean(), flags[~is_new].mean(), roc_auc_score(is_new, scores)))
    caught, alarms, area = np.mean(results, axis=0)
    print(f"{source.name}: {caught:.0%} caught (lowest class {min(results)[0]:.0%})", end=" ")
    print(f"at {alarms:.0%} false alarms, AUROC {area:.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", type=Path, nargs=2, metavar=("FOLDER", "CONCEPTS"))
    parser.add_argument("--sets", type=Path, nargs="*", default=[], help="each {train,test}/CLASS")
    call = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if call.embeddings:
            holding_back(call.embeddings[0], call.embeddings[1], Path(name))
        for source in call.sets:
            novelty(source, Path(name))
