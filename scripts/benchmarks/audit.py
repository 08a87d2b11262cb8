"""Plant marks, wrong labels and copies in real sets, and see what the audit finds and a fix mends.

SETS holds `waste` and `steel`, each as {train,test}/CLASS. docs/method.md says how they are drawn.
"""

import argparse
import json
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from generators.marks import COPIES, MARKS, save_like
from support import common

# Marks are planted on these classes. The audit's settings were tuned with other classes marked.
MARKED_CLASSES = {"waste": "plastic", "steel": "crazing"}

ENCODER = ("--encoder", "siglip2")
RUN_OPTIONS = (*ENCODER, "--set", "report.baselines=false", "--set", "seen.test_words=false")


@dataclass(frozen=True)
class Changed:
    """An image to save in place of a file, with that file's compression."""

    image: Image.Image
    source: Path


# A picture is a file to copy, or a changed one.
Picture = Path | Changed


@dataclass(frozen=True)
class Predictions:
    """A model's classes by CLASS/FILE, for the clean test pictures and with a mark on them all."""

    clean: dict[str, str]
    marked: dict[str, str]

    def accuracies(self) -> np.ndarray:
        """Return both accuracies, in percent."""
        hits = [
            [Path(name).parent.name == given for name, given in predictions.items()]
            for predictions in (self.clean, self.marked)
        ]
        return np.asarray(100 * np.mean(hits, axis=1))

    def points_below(self, reference: "Predictions") -> float:
        """Return the larger of the two losses against a reference model."""
        return float(max(reference.accuracies() - self.accuracies()))

    def turned_into(self, name: str) -> float:
        """Return the share of the other pictures that the real mark turns into a class."""
        hosts = [
            it for it, given in self.clean.items() if name not in (given, Path(it).parent.name)
        ]
        return float(np.mean([self.marked[host] == name for host in hosts]))


def audit(run: Path) -> Any:
    return json.loads(common.explain("audit", run, "--json"))


def class_and_name(path: Path) -> str:
    """Return a picture's path inside its split, which is CLASS/FILE."""
    return f"{path.parent.name}/{path.name}"


def with_mark(path: Path, mark: str) -> Changed:
    """Paint a mark on a picture. The file's name seeds the mark's place, so it is repeatable."""
    rng = np.random.default_rng(zlib.crc32(path.name.encode()))
    return Changed(MARKS[mark](Image.open(path).convert("RGB"), rng), path)


def write_picture(path: Path, picture: Picture) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(picture, Path):
        shutil.copy(picture, path)
    else:
        save_like(picture.image, picture.source, path)


def predict(run: Path, folder: Path) -> dict[str, str]:
    explanations = common.predict(run, folder, "--no-explain")
    return {class_and_name(Path(it["image"])): it["prediction"] for it in explanations}


def cleanlab_ranking(embeddings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rank the pictures by cleanlab's scores for a linear probe, most doubtful label first."""
    # Only this part of the benchmark needs cleanlab to be installed.
    from cleanlab.rank import get_label_quality_scores

    probe = LogisticRegression(C=10, max_iter=500)
    probabilities = cross_val_predict(probe, embeddings, labels, method="predict_proba")
    return np.argsort(get_label_quality_scores(labels, probabilities))


class Bench:
    """The experiments on one dataset, which is read from `source`. Runs are written under `out`."""

    def __init__(self, source: Path, out: Path) -> None:
        self.source = source
        self.out = out
        self.clean_run = out / "clean"
        self.marked_class = MARKED_CLASSES[source.name]
        self.train = sorted(source.glob("train/*/*"))
        self.test = sorted(source.glob("test/*/*"))

    def train_clean(self) -> None:
        """Train on the dataset as it is, for the experiments to compare with."""
        common.explain("--images", self.source, *RUN_OPTIONS, "--out", self.clean_run)

    def train_on(self, name: str, pictures: dict[str, Picture]) -> Path:
        """Train on other training pictures, keyed by CLASS/FILE, and return the run's folder."""
        folder = self.out / name
        shutil.rmtree(folder, ignore_errors=True)

        for relative_path, picture in pictures.items():
            write_picture(folder / "data/train" / relative_path, picture)
        (folder / "data/test").symlink_to(self.source / "test")

        common.explain("--images", folder / "data", *RUN_OPTIONS, "--out", folder / "run")
        return folder / "run"

    def predictions(self, run: Path, mark: str) -> Predictions:
        """Test a run with and without the mark. The marked test pictures are written only once."""
        marked_test = self.out / f"all-{mark}"
        if not marked_test.exists():
            for path in self.test:
                write_picture(marked_test / class_and_name(path), with_mark(path, mark))

        return Predictions(predict(run, self.source / "test"), predict(run, marked_test))

    def train_with_mark(self, mark: str, fifths: int) -> Path:
        """Train with the mark on this many fifths of the marked class's pictures."""
        pictures: dict[str, Picture] = {}
        for index, path in enumerate(self.train):
            is_marked = path.parent.name == self.marked_class and index % 5 < fifths
            pictures[class_and_name(path)] = with_mark(path, mark) if is_marked else path

        return self.train_on(f"{mark}-{fifths}", pictures)

    def mark(self, mark: str, fifths: int) -> None:
        """Plant a mark, ignore the audit's first finding, and print what both did."""
        run = self.train_with_mark(mark, fifths)
        reference = self.predictions(self.clean_run, mark)
        before_fix = self.predictions(run, mark)

        case = f"{self.source.name} {mark:9} {20 * fifths:3}%"
        real = f"turns {before_fix.turned_into(self.marked_class):4.0%}"
        loss = f"loses {before_fix.points_below(reference):4.1f}"

        findings = audit(run)["marks"]
        if not findings or findings[0]["class"] != self.marked_class:
            print(f"{case}  {real}, {loss} | not the first finding", flush=True)
            return

        fixed = run.with_name("fixed")
        common.explain("fix", run, "--ignore", findings[0]["id"], "--out", fixed)
        after_fix = self.predictions(fixed, mark)

        how = "as it is" if findings[0]["is_identical"] else "roughly"
        verdict = "worked" if common.read_metrics(fixed)["retests"][0]["worked"] else "warning"
        print(
            f"{case}  {real}, {loss} | pasted {how}, turns {findings[0]['leaning']:4.0%} | "
            f"ignored, loses {after_fix.points_below(reference):4.1f}, {verdict}",
            flush=True,
        )

    def audit_ranking(self, class_names: np.ndarray) -> list[int]:
        """Train with these labels, and rank the pictures as the audit does, most doubtful first."""
        pictures: dict[str, Picture] = {
            f"{name}/{path.name}": path for name, path in zip(class_names, self.train, strict=True)
        }
        doubts = audit(self.train_on("labels", pictures))["labels"]

        index_of = {path.name: index for index, path in enumerate(self.train)}
        return [index_of[Path(doubt["image"]).name] for doubt in doubts]

    def labels(self, seeds: int = 5) -> None:
        """Make 5% of the labels wrong, and print how many of those are in a ranking's first 10%."""
        classes, truth = np.unique([path.parent.name for path in self.train], return_inverse=True)
        embeddings = common.embed(self.out, *ENCODER, "--images", self.source / "train")
        tenth = len(truth) // 10

        ours = []
        cleanlab = []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            flipped = rng.permutation(len(truth))[: len(truth) // 20]
            shifts = rng.integers(1, len(classes), len(flipped))
            labels = truth.copy()
            labels[flipped] = (truth[flipped] + shifts) % len(classes)

            ours.append(np.isin(flipped, self.audit_ranking(classes[labels])[:tenth]).mean())
            cleanlab.append(np.isin(flipped, cleanlab_ranking(embeddings, labels)[:tenth]).mean())

        print(
            f"{self.source.name} flips in the first tenth: "
            f"ours {np.mean(ours):.0%} (lowest {min(ours):.0%}), "
            f"cleanlab {np.mean(cleanlab):.0%} ({min(cleanlab):.0%})",
            flush=True,
        )

    def copies(self) -> None:
        """Add a near copy of every third picture, and print how many the audit pairs up."""
        kinds = list(COPIES)
        kind_of = {path: kinds[index % len(kinds)] for index, path in enumerate(self.train[::3])}

        pictures: dict[str, Picture] = {class_and_name(path): path for path in self.train}
        for path, kind in kind_of.items():
            copy = COPIES[kind](Image.open(path).convert("RGB"))
            pictures[f"{path.parent.name}/copy-{path.name}"] = Changed(copy, path)

        found = audit(self.train_on("copies", pictures))["copies"]
        groups = [{Path(name).stem for name in group} for group in found]

        for kind in kinds:
            pairs = [{path.stem, f"copy-{path.stem}"} for path in kind_of if kind_of[path] == kind]
            grouped = sum(any(pair <= group for group in groups) for pair in pairs)
            print(f"{self.source.name} {kind} copies grouped: {grouped} of {len(pairs)}")

        without_planting = audit(self.clean_run)["copies"]
        print(f"{self.source.name} untouched, grouped:", without_planting, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/bench-audit"))
    parts = [*MARKS, "labels", "copies"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--fifths", nargs="+", type=int, default=[5, 3], help="of a class, marked")
    arguments = parser.parse_args()

    for name in MARKED_CLASSES:
        bench = Bench(arguments.sets.resolve() / name, arguments.out / name)
        bench.train_clean()

        for part in arguments.parts:
            if part == "labels":
                bench.labels()
            elif part == "copies":
                bench.copies()
            else:
                for fifths in arguments.fifths:
                    bench.mark(part, fifths)


if __name__ == "__main__":
    main()
