"""Measure Information Pursuit on a table of signs, and time its choice of questions.

The table needs the columns `image`, `split` and `label`. Every other column is taken as a sign. The
timing uses made-up embeddings of 100 classes and 1,000 words, and the default encoder on the
table's own pictures.
"""

import argparse
import csv
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from support import common

Row = dict[str, str]

CLASS_COUNT = 100
WORD_COUNT = 1000
DIMENSIONS = 768
PICTURES_PER_CLASS = {"train": 50, "test": 20}
TIMED_PICTURES = 100


def signs_of(rows: list[Row]) -> list[str]:
    return [title for title in rows[0] if title not in ("image", "split", "label")]


def commonest_values(rows: list[Row]) -> dict[tuple[str, str], str]:
    """Return the commonest value of each class and sign among the training pictures."""
    counts: dict[tuple[str, str], Counter[str]] = {}
    for row in rows:
        for sign in signs_of(rows) if row["split"] == "train" else []:
            counts.setdefault((row["label"], sign), Counter())[row[sign]] += 1

    return {key: values.most_common(1)[0][0] for key, values in counts.items()}


def likeliest_value(evidence: dict[str, float], sign: str) -> str:
    if sign in evidence:
        return "yes" if evidence[sign] >= 0.5 else "no"

    texts = [text for text in evidence if text.startswith(f"{sign}: ")]
    return max(texts, key=evidence.__getitem__).removeprefix(f"{sign}: ")


def grade_values(run: Path, rows: list[Row]) -> str:
    """Compare the test pictures' named and likeliest values with the table's."""
    by_name = {Path(row["image"]).name: row for row in rows}
    usual = commonest_values(rows)
    named = []
    unusual = []

    for why in common.read_explanations(run):
        row = by_name[Path(why["image"]).name]
        for concept in why["concepts"]:
            if concept["kind"] == "taught" and concept.get("answer") != "cannot tell":
                sign, _, value = concept["text"].partition(": ")
                named.append(row[sign].lower() == (value or "yes"))

        for sign in signs_of(rows):
            if row[sign] != usual[row["label"], sign]:
                unusual.append(likeliest_value(why["evidence"], sign) == row[sign].lower())

    return f"{np.mean(named):.1%} of named values true, {np.mean(unusual):.1%} of unusual found"


def measure_signs(table: Path, rows: list[Row], scratch: Path) -> None:
    for method in ("ip", "seen"):
        run = scratch / method
        options = ["--concept-columns", ",".join(signs_of(rows)), f"--set=coding.method={method}"]
        common.explain("--images", table, *options, "--out", run)

        metrics = common.read_metrics(run)
        print(f"{method}: {grade_values(run, rows)}")
        for key in ("accuracy", "mean_concepts", "expert_accuracy", "expert_questions"):
            print(f"  {key}: {metrics[key]}")
        print(f"  after 0 to 3 answers: {np.round(metrics['corrected_accuracy'][:4], 3)}")


def write_large_problem(folder: Path) -> Path:
    """Write embeddings that are too noisy for any chain to end early, and return their config."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((CLASS_COUNT, DIMENSIONS), np.float32)
    lines = ["[data]", 'kind = "npy"', 'classes = "classes.txt"']

    for split, count in PICTURES_PER_CLASS.items():
        labels = np.repeat(np.arange(CLASS_COUNT), count)
        noise = rng.standard_normal((len(labels), DIMENSIONS), np.float32)
        np.save(folder / f"{split}.npy", common.unit(centres[labels] + noise))
        np.save(folder / f"{split}_labels.npy", labels)
        lines += [f'{split} = "{split}.npy"', f'{split}_labels = "{split}_labels.npy"']

    words = rng.standard_normal((WORD_COUNT, DIMENSIONS), np.float32)
    np.save(folder / "words.npy", common.unit(words))
    (folder / "words.txt").write_text("\n".join(f"word {n}" for n in range(WORD_COUNT)))
    (folder / "classes.txt").write_text("\n".join(f"class {n}" for n in range(CLASS_COUNT)))

    lines += ["[concepts]", 'file = "words.txt"', 'embeddings = "words.npy"']
    (folder / "large.toml").write_text("\n".join(lines))
    return folder / "large.toml"


def embedding_seconds(pictures: list[Path], scratch: Path) -> float:
    start = time.perf_counter()
    common.explain("embed", "--no-cache", "--images", *pictures, "--out", scratch / "timed.npy")
    return time.perf_counter() - start


def time_questions(pictures: list[Path], scratch: Path) -> None:
    settings = ["--set=coding.method=ip", "--set=report.baselines=false"]
    common.explain("--config", write_large_problem(scratch), *settings, "--out", scratch / "large")
    metrics = common.read_metrics(scratch / "large")
    asking = metrics["seconds"]["coding"] / metrics["test_images"]

    # The difference between two counts leaves out the time to load the encoder.
    extra = embedding_seconds(pictures, scratch) - embedding_seconds(pictures[:1], scratch)
    embedding = extra / (len(pictures) - 1)
    print(
        f"{metrics['mean_concepts']:.1f} questions take {1000 * asking:.2f} ms a picture, "
        f"which is {asking / embedding:.1%} of the {1000 * embedding:.1f} ms to embed it"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    table = parser.parse_args().table
    with table.open() as file:
        rows = list(csv.DictReader(file))

    with tempfile.TemporaryDirectory() as scratch:
        measure_signs(table, rows, Path(scratch))
        pictures = [table.parent / row["image"] for row in rows[:TIMED_PICTURES]]
        time_questions(pictures, Path(scratch))


if __name__ == "__main__":
    main()
