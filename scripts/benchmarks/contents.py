"""Check explanations word by word, on pictures with known contents among 400 distractors."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from generators import known_pictures
from generators.synthetic import CONFIG
from support import common, splice

TRAIN, TEST, SPARSITY = 250, 150, 5


def prepare(pictures: known_pictures.Pictures, folder: Path) -> list[str]:
    """Write a run's inputs, and return its concepts. The labels matter only to the classifier."""
    rows = common.embed(folder, "--images", common.save_images(pictures.images, folder / "images"))
    distractors = Path(__file__).with_name("distractors.txt").read_text().splitlines()[1:]
    concepts = pictures.vocabulary + distractors
    (folder / "concepts.txt").write_text("\n".join(concepts))
    np.save(folder / "atoms.npy", common.embed(folder, "--texts", folder / "concepts.txt"))
    classes, labels = np.unique(
        [contents[0] for contents in pictures.contents], return_inverse=True
    )
    (folder / "classes.txt").write_text("\n".join(classes))
    for name, part in {"train": slice(TRAIN), "test": slice(TRAIN, None)}.items():
        np.save(folder / f"{name}.npy", rows[part])
        np.save(folder / f"{name}_labels.npy", labels[part])
    (folder / "run.toml").write_text(f"{CONFIG}[coding]\nsparsity = {SPARSITY}\n")
    return concepts


def named_by_us(folder: Path, method: str) -> list[set[str]]:
    common.explain(
        "--config", folder / "run.toml", f"--set=coding.method={method}", "--out", folder / method
    )
    lines = (folder / method / "explanations.jsonl").read_text().splitlines()
    codes = [json.loads(line)["concepts"] for line in lines]
    return [{entry["text"] for entry in code if entry["coefficient"] > 0} for code in codes]


def named_by_splice(folder: Path, concepts: list[str]) -> list[set[str]]:
    atoms, train, test = (np.load(folder / f"{name}.npy") for name in ("atoms", "train", "test"))
    return [
        {concepts[at] for at in np.flatnonzero(code > 0)}
        for code in splice.code(atoms, train, test, SPARSITY)
    ]


def score(kind: str, pictures: known_pictures.Pictures, folder: Path) -> None:
    concepts = prepare(pictures, folder)
    methods = {method: named_by_us(folder, method) for method in ("grounded", "paper")}
    methods["SpLiCE"] = named_by_splice(folder, concepts)
    vocabulary = set(pictures.vocabulary)
    print(f"{kind}: share of contents named; per picture, absent contents and distractors named")
    for method, names in methods.items():
        cases = list(zip(names, map(set, pictures.contents[TRAIN:]), strict=True))
        found = np.array([len(named & present) / len(present) for named, present in cases])
        absent = np.mean([len(named & (vocabulary - present)) for named, present in cases])
        others = np.mean([len(named - vocabulary) for named in names])
        error = found.std() / np.sqrt(TEST)
        print(
            f"  {method:10}{found.mean():6.1%} ± {error:.1%}{absent:7.2f}{others:7.2f}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("imagenette", type=Path, help="Imagenette's train or val folder")
    parser.add_argument("--keep", type=Path, help="leave the pictures and runs in this folder")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        score(
            "Two photographs",
            known_pictures.pairs(arguments.imagenette, TRAIN + TEST, rng),
            folder / "pairs",
        )
        score("Shapes", known_pictures.shapes(TRAIN + TEST, rng), folder / "shapes")


if __name__ == "__main__":
    main()
