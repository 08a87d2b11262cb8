"""Plant marks, wrong labels and copies in real sets, and see what the audit finds and a fix mends.

SETS holds `waste` and `steel`, each as {train,test}/CLASS. docs/method.md says how they are drawn.
"""

import argparse
import json
import shutil
import statistics
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import maximum_filter
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from generators.marks import COPIES, MARKS
from support import common

# Marks are planted on these classes. The audit's settings were tuned with other classes marked.
MARKED_CLASSES = {"waste": "plastic", "steel": "crazing"}

ENCODER = ("--encoder", "siglip2")
RUN_OPTIONS = (*ENCODER, "--set", "report.baselines=false")

# A shortcut is costly if it loses this many points of accuracy.
COSTLY_POINTS = 10

# A picture is a file to copy, or an image to save.
Picture = Path | Image.Image


@dataclass(frozen=True)
class Accuracy:
    """A model's accuracy in percent, on the clean test pictures and with a mark on all of them."""

    clean: float
    marked: float

    def points_below(self, reference: "Accuracy") -> float:
        """Return the larger of the two losses against a reference model."""
        return max(reference.clean - self.clean, reference.marked - self.marked)

    def __str__(self) -> str:
        return f"{self.clean:5.1f} {self.marked:5.1f}"


@dataclass(frozen=True)
class MarkResult:
    """Whether the audit found a planted mark, and the accuracy that the mark cost."""

    is_in_first_three: bool
    points_lost: float
    points_lost_after_fix: float


def audit(run: Path) -> Any:
    return json.loads(common.explain("audit", run, "--json"))


def class_and_name(path: Path) -> str:
    """Return a picture's path inside its split, which is CLASS/FILE."""
    return f"{path.parent.name}/{path.name}"


def with_mark(path: Path, mark: str) -> Image.Image:
    """Paint a mark on a picture. The file's name seeds the mark's place, so it is repeatable."""
    rng = np.random.default_rng(zlib.crc32(path.name.encode()))
    return MARKS[mark](Image.open(path).convert("RGB"), rng)


def write_picture(path: Path, picture: Picture) -> None:
    """Copy a file to the path, or save an image there as a PNG file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(picture, Path):
        shutil.copy(picture, path)
    else:
        picture.save(path.with_suffix(".png"), compress_level=1)


def is_on_mark(original: Path, marked: Path, point: list[float]) -> bool:
    """Say whether a point, given from 0 to 1, is within a patch of a pixel that a mark changed."""
    before = np.asarray(Image.open(original).convert("RGB"), int)
    after = np.asarray(Image.open(marked).convert("RGB"), int)
    is_changed = np.abs(before - after).max(axis=2) > 4

    # A patch is a 14th of the picture, so this window reaches one patch in each direction.
    is_near_change = maximum_filter(is_changed, len(before) // 7)

    height, width = is_near_change.shape
    x, y = point
    return bool(is_near_change[int(y * height), int(x * width)])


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

    def accuracy(self, run: Path, mark: str) -> Accuracy:
        """Test a run with and without the mark. The marked test pictures are written only once."""
        marked_test = self.out / f"all-{mark}"
        if not marked_test.exists():
            for path in self.test:
                write_picture(marked_test / class_and_name(path), with_mark(path, mark))

        is_right = [
            explanation["prediction"] == Path(explanation["image"]).parent.name
            for explanation in common.predict(run, marked_test, "--no-explain")
        ]
        return Accuracy(
            clean=100 * common.read_metrics(run)["accuracy"],
            marked=100 * float(np.mean(is_right)),
        )

    def rank_of_planted_mark(self, findings: list[Any]) -> int | None:
        """Find the first finding that has the marked class and mostly points at the mark."""
        originals = {path.stem: path for path in self.train}

        for rank, finding in enumerate(findings):
            hits = [
                is_on_mark(originals[Path(image).stem], Path(image), place["point"])
                for image, place in zip(finding["images"], finding["places"], strict=True)
            ]
            if finding["class"] == self.marked_class and np.mean(hits) > 0.5:
                return rank

        return None

    def train_with_mark(self, mark: str, fifths: int) -> Path:
        """Train with the mark on this many fifths of the marked class's pictures."""
        pictures: dict[str, Picture] = {}
        for index, path in enumerate(self.train):
            is_marked = path.parent.name == self.marked_class and index % 5 < fifths
            pictures[class_and_name(path)] = with_mark(path, mark) if is_marked else path

        return self.train_on(f"{mark}-{fifths}", pictures)

    def mark(self, mark: str, fifths: int) -> MarkResult:
        """Plant a mark, audit the run, ignore the mark if it is found, and print the accuracies."""
        run = self.train_with_mark(mark, fifths)
        findings = audit(run)["marks"]
        rank = self.rank_of_planted_mark(findings)

        reference = self.accuracy(self.clean_run, mark)
        before_fix = self.accuracy(run, mark)

        if rank is None:
            after_fix = before_fix
            remark = "not found"
        else:
            fixed = run.with_name("fixed")
            common.explain("fix", run, "--ignore", findings[rank]["id"], "--out", fixed)
            after_fix = self.accuracy(fixed, mark)

            remark = f"finding {rank + 1}, leaning {findings[rank]['leaning']}"
            if "still leans" in (fixed / "metrics.json").read_text():
                remark += ", still leans"

        case = f"{self.source.name} {mark:9} {20 * fifths:3}%"
        print(f"{case}  {reference} | {before_fix} | {after_fix} | {remark}", flush=True)

        return MarkResult(
            is_in_first_three=rank is not None and rank < 3,
            points_lost=before_fix.points_below(reference),
            points_lost_after_fix=after_fix.points_below(reference),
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
            pictures[f"{path.parent.name}/copy-{path.name}"] = copy

        found = audit(self.train_on("copies", pictures))["copies"]
        groups = [{Path(name).stem for name in group} for group in found]

        for kind in kinds:
            pairs = [{path.stem, f"copy-{path.stem}"} for path in kind_of if kind_of[path] == kind]
            grouped = sum(any(pair <= group for group in groups) for pair in pairs)
            print(f"{self.source.name} {kind} copies grouped: {grouped} of {len(pairs)}")

        without_planting = audit(self.clean_run)["copies"]
        print(f"{self.source.name} untouched, grouped:", without_planting, flush=True)


def print_summary(results: list[MarkResult]) -> None:
    """Print how many marks were found, and what the costly ones still cost after the fix."""
    remaining_losses = [
        result.points_lost_after_fix for result in results if result.points_lost >= COSTLY_POINTS
    ]
    if not remaining_losses:
        return

    found = sum(result.is_in_first_three for result in results)
    print(f"Tint aside, among the first three: {found} of {len(results)}")
    print(
        f"Points lost after the fix, in the {len(remaining_losses)} cases that cost "
        f"{COSTLY_POINTS} or more: "
        f"median {statistics.median(remaining_losses):.1f}, worst {max(remaining_losses):.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/bench-audit"))
    parts = [*MARKS, "labels", "copies"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()

    print("clean / all-marked accuracy: trained clean | with the shortcut | fixed")
    results = []
    for name in MARKED_CLASSES:
        bench = Bench(arguments.sets.resolve() / name, arguments.out / name)
        bench.train_clean()

        for part in arguments.parts:
            if part == "labels":
                bench.labels()
            elif part == "copies":
                bench.copies()
            else:
                mark_results = [bench.mark(part, fifths) for fifths in (5, 3)]
                # A tint has no one place in a picture, so the summary leaves it out.
                if part != "tint":
                    results += mark_results

    print_summary(results)


if __name__ == "__main__":
    main()
