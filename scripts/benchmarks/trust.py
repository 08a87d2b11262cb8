"""Measure the promises on ready embeddings, and novelty on pictures of a class that is left out."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from generators.synthetic import CONFIG
from support import common

SPLITS, REPEATS, FALSE_ALARMS = 40, 5, 0.1
# Per dimension. A group's pictures are too far apart to be found as copies.
NOISE = {"plain": 0.0, "copies": 0.002, "groups": 0.008}


def promises(source: Path, concepts: Path, scratch: Path, kind: str, rate: float) -> None:
    """`source` has train.npy, test.npy, their labels, concepts.npy and classes.txt.

    Training rows are `plain`, or repeated with noise as `copies` or as declared `groups`.
    """
    rows, labels = (
        np.concatenate([np.load(source / f"{split}{part}.npy") for split in ("train", "test")])
        for part in ("", "_labels")
    )
    count, results = len(np.load(source / "train_labels.npy")), []
    (scratch / "run.toml").write_text(CONFIG)
    shutil.copy(source / "classes.txt", scratch)
    shutil.copy(source / "concepts.npy", scratch / "atoms.npy")
    options = ["--concepts", concepts, "--set=report.baselines=false", "--out", scratch / "run"]
    repeats, count = (1, count) if kind == "plain" else (REPEATS, count // 3)
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(rows))
        for name, drawn in (("train", order[:count].repeat(repeats)), ("test", order[count:])):
            noise = rng.standard_normal(rows[drawn].shape, np.float32) * NOISE[kind]
            np.save(scratch / f"{name}.npy", rows[drawn] + noise * (name == "train"))
            np.save(scratch / f"{name}_labels.npy", labels[drawn])
            np.savetxt(scratch / f"{name}.txt", drawn, "%d")
        groups = [f"--set=data.{name}_groups={scratch / name}.txt" for name in ("train", "test")]
        settings = [f"--set=seed={seed}", *(groups if kind == "groups" else [])]
        common.explain("--config", scratch / "run.toml", *options, *settings)
        metrics = json.loads((scratch / "run/metrics.json").read_text())
        held = next(row for row in metrics["holding_back"] if row["max_error"] == rate)
        recalls = [row["caught"] >= row["min_recall"] for row in metrics["min_recall"]]
        holds = (held["error"] or 0) <= rate, *recalls
        results.append((1 - held["coverage"], metrics["unfamiliar"], *holds))
    marked, alarms, errors, *caught = np.mean(results, axis=0)
    print(f"{kind}: error at most {rate:.0%} in {errors * SPLITS:.0f} of {SPLITS} splits,", end=" ")
    print(f"with {marked:.1%} marked; a recall of 90% in {min(caught) * SPLITS:.0f}", end=" ")
    print(f"for the worst class; {alarms:.2%} unfamiliar where 1% is asked", flush=True)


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
        for kind, rate in (("plain", 0.02), ("copies", 0.05), ("groups", 0.05)):
            if call.embeddings:
                promises(call.embeddings[0], call.embeddings[1], Path(name), kind, rate)
        for source in call.sets:
            novelty(source, Path(name))
