"""Plant marks, wrong labels and copies in real sets, and see what the audit finds and a fix mends.

SETS holds `waste` and `steel`, each as {train,test}/CLASS. docs/method.md says how they are drawn.
"""

import argparse
import json
import shutil
import statistics
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import maximum_filter
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from generators.marks import COPIES, MARKS
from support import common

# The settings were chosen with other classes marked.
VICTIMS = {"waste": "plastic", "steel": "crazing"}
RUN = ("--encoder", "siglip2", "--set", "report.baselines=false")


def painted(path: Path, mark: str) -> Image.Image:
    rng = np.random.default_rng(zlib.crc32(path.name.encode()))
    return MARKS[mark](Image.open(path).convert("RGB"), rng)


def put(path: Path, content: Path | Image.Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        shutil.copy(content, path)
    else:
        content.save(path.with_suffix(".png"), compress_level=1)


def is_on_mark(original: Path, marked: Path, point: list[float]) -> bool:
    """Whether the point is within a patch of a pixel that the mark changed."""
    before, after = (
        np.asarray(Image.open(path).convert("RGB"), int) for path in (original, marked)
    )
    changed = maximum_filter(np.abs(before - after).max(axis=2) > 4, len(before) // 7)
    return bool(changed[int(point[1] * len(changed)), int(point[0] * changed.shape[1])])


class Bench:
    def __init__(self, source: Path, out: Path) -> None:
        self.source, self.out, self.victim = source, out, VICTIMS[source.name]
        self.train, self.test = (sorted(source.glob(f"{split}/*/*")) for split in ("train", "test"))

    def train_on(self, name: str, pictures: list[tuple[str, Path | Image.Image]]) -> Path:
        """`pictures` are the training split, each with its place under `train`."""
        folder = self.out / name
        shutil.rmtree(folder, ignore_errors=True)
        for name, content in pictures:
            put(folder / "data/train" / name, content)
        (folder / "data/test").symlink_to(self.source / "test")
        common.explain("--images", folder / "data", *RUN, "--out", folder / "run")
        return folder / "run"

    def accuracies(self, run: Path, mark: str) -> np.ndarray:
        """In percent, on the clean test pictures and with the mark on all of them."""
        marked = self.out / f"all-{mark}"
        if not marked.exists():
            for path in self.test:
                put(marked / path.parent.name / path.name, painted(path, mark))
        lines = common.explain("predict", "--json", "--model", run, marked).splitlines()
        right = [
            why["prediction"] == Path(why["image"]).parent.name for why in map(json.loads, lines)
        ]
        clean = json.loads((run / "metrics.json").read_text())["accuracy"]
        return np.array([100 * clean, 100 * np.mean(right)])

    def is_the_mark(self, found: Any) -> bool:
        originals = {path.stem: path for path in self.train}
        hits = [
            is_on_mark(originals[Path(image).stem], Path(image), location["point"])
            for image, location in zip(found["images"], found["places"], strict=True)
        ]
        return bool(found["class"] == self.victim and np.mean(hits) > 0.5)

    def mark(self, mark: str, fifths: int) -> tuple[bool, float, float]:
        """Whether it is among the first three, what it cost, and what it costs after the fix."""
        pictures = [
            (
                f"{path.parent.name}/{path.name}",
                painted(path, mark)
                if path.parent.name == self.victim and index % 5 < fifths
                else path,
            )
            for index, path in enumerate(self.train)
        ]
        run = self.train_on(f"{mark}-{fifths}", pictures)
        found = audit(run)["marks"]
        rank = next(
            (rank for rank, candidate in enumerate(found) if self.is_the_mark(candidate)), None
        )
        clean, before = (self.accuracies(folder, mark) for folder in (self.out / "clean", run))
        after, remark = before, "not found"
        if rank is not None:
            fixed = run.with_name("fixed")
            common.explain("fix", run, "--ignore", found[rank]["id"], "--out", fixed)
            after = self.accuracies(fixed, mark)
            leans = "still leans" in (fixed / "metrics.json").read_text()
            remark = (
                f"finding {rank + 1}, leaning {found[rank]['leaning']}" + ", still leans" * leans
            )
        cells = " | ".join(f"{pair[0]:5.1f} {pair[1]:5.1f}" for pair in (clean, before, after))
        print(f"{self.source.name} {mark:9} {20 * fifths:3}%  {cells} | {remark}", flush=True)
        return rank is not None and rank < 3, (clean - before).max(), (clean - after).max()

    def labels(self, seeds: int = 5) -> None:
        from cleanlab.rank import get_label_quality_scores

        classes, truth = np.unique([path.parent.name for path in self.train], return_inverse=True)
        rows = common.embed(self.out, *RUN[:2], "--images", self.source / "train")
        shares = []
        for rng in map(np.random.default_rng, range(seeds)):
            labels, flipped = truth.copy(), rng.permutation(len(truth))[: len(truth) // 20]
            labels[flipped] = (truth[flipped] + rng.integers(1, len(classes), len(flipped))) % len(
                classes
            )
            run = self.train_on(
                "labels",
                [
                    (f"{classes[label]}/{path.name}", path)
                    for label, path in zip(labels, self.train, strict=True)
                ],
            )
            numbers = {path.name: index for index, path in enumerate(self.train)}
            ours = [numbers[Path(doubt["image"]).name] for doubt in audit(run)["labels"]]
            chances = cross_val_predict(
                LogisticRegression(C=10, max_iter=500), rows, labels, method="predict_proba"
            )
            theirs = np.argsort(get_label_quality_scores(labels, chances))
            shares.append(
                [np.isin(flipped, ranked[: len(truth) // 10]).mean() for ranked in (ours, theirs)]
            )
        means, lowest = np.mean(shares, axis=0), np.min(shares, axis=0)
        print(
            f"{self.source.name} flips in the first tenth: ours {means[0]:.0%} "
            f"(lowest {lowest[0]:.0%}), cleanlab {means[1]:.0%} ({lowest[1]:.0%})",
            flush=True,
        )

    def copies(self) -> None:
        pictures: list[tuple[str, Path | Image.Image]] = [
            (f"{path.parent.name}/{path.name}", path) for path in self.train
        ]
        kinds = {path: [*COPIES][index % len(COPIES)] for index, path in enumerate(self.train[::3])}
        for path, kind in kinds.items():
            pictures.append(
                (
                    f"{path.parent.name}/copy-{path.name}",
                    COPIES[kind](Image.open(path).convert("RGB")),
                )
            )
        groups = [
            {Path(name).stem for name in group}
            for group in audit(self.train_on("copies", pictures))["copies"]
        ]
        for kind in COPIES:
            pairs = [
                {path.stem, f"copy-{path.stem}"} for path, made in kinds.items() if made == kind
            ]
            grouped = sum(any(pair <= group for group in groups) for pair in pairs)
            print(f"{self.source.name} {kind} copies grouped: {grouped} of {len(pairs)}")
        print(
            f"{self.source.name} untouched, grouped:",
            audit(self.out / "clean")["copies"],
            flush=True,
        )


def audit(run: Path) -> Any:
    return json.loads(common.explain("audit", run, "--json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/bench-audit"))
    parser.add_argument("--parts", nargs="+", default=[*MARKS, "labels", "copies"])
    arguments = parser.parse_args()
    print("clean / all-marked accuracy: trained clean | with the shortcut | fixed")
    cases = []
    for name in VICTIMS:
        bench = Bench(arguments.sets.resolve() / name, arguments.out / name)
        common.explain("--images", bench.source, *RUN, "--out", bench.out / "clean")
        for part in arguments.parts:
            if part not in MARKS:
                getattr(bench, part)()
                continue
            results = [bench.mark(part, fifths) for fifths in (5, 3)]
            cases += results if part != "tint" else []
    if costly := [left for _, cost, left in cases if cost >= 10]:
        print(
            f"Tint aside, among the first three: {sum(case[0] for case in cases)} of {len(cases)}"
        )
        print(
            f"Points lost after the fix, in the {len(costly)} cases that cost 10 or more: "
            f"median {statistics.median(costly):.1f}, worst {max(costly):.1f}"
        )


if __name__ == "__main__":
    main()
