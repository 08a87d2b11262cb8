"""Check explanations word by word, on pictures with known contents among 400 distractors."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from generators import known_pictures
from generators.known_pictures import Pictures
from generators.synthetic import CONFIG
from support import common, splice

TRAIN_PICTURES = 250
TEST_PICTURES = 150
SPARSITY = 5


def write_concepts(pictures: Pictures, folder: Path) -> list[str]:
    """Write the pictures' vocabulary and the distractors with their embeddings, and return them."""
    distractors = common.read_list(Path(__file__).with_name("distractors.txt"))
    concepts = pictures.vocabulary + distractors

    (folder / "concepts.txt").write_text("\n".join(concepts))
    np.save(folder / "atoms.npy", common.embed(folder, "--texts", folder / "concepts.txt"))
    return concepts


def write_dataset(pictures: Pictures, folder: Path) -> None:
    """Write the pictures' embeddings, their labels, and a config that runs on them."""
    image_folder = common.save_images(pictures.images, folder / "images")
    embeddings = common.embed(folder, "--images", image_folder)

    # A run needs classes, so the first of each picture's contents serves as its label.
    first_contents = [contents[0] for contents in pictures.contents]
    classes, labels = np.unique(first_contents, return_inverse=True)
    (folder / "classes.txt").write_text("\n".join(classes))

    splits = {"train": slice(TRAIN_PICTURES), "test": slice(TRAIN_PICTURES, None)}
    for split, rows in splits.items():
        np.save(folder / f"{split}.npy", embeddings[rows])
        np.save(folder / f"{split}_labels.npy", labels[rows])

    (folder / "run.toml").write_text(f"{CONFIG}[coding]\nsparsity = {SPARSITY}\n")


def named_by_us(folder: Path, method: str) -> list[set[str]]:
    """Return the concepts with a positive coefficient in each test picture."""
    run = folder / method
    common.explain("--config", folder / "run.toml", f"--set=coding.method={method}", "--out", run)

    return [
        {concept["text"] for concept in explanation["concepts"] if concept["coefficient"] > 0}
        for explanation in common.read_explanations(run)
    ]


def named_by_splice(folder: Path, concepts: list[str]) -> list[set[str]]:
    """Return the concepts that SpLiCE's method uses for each test picture."""
    atoms = np.load(folder / "atoms.npy")
    train = np.load(folder / "train.npy")
    test = np.load(folder / "test.npy")

    codes = splice.code(atoms, train, test, SPARSITY)
    return [{concepts[index] for index in np.flatnonzero(code > 0)} for code in codes]


def print_score(method: str, named_by_picture: list[set[str]], pictures: Pictures) -> None:
    """Print the share of the contents that a method names, and how many false words it names."""
    vocabulary = set(pictures.vocabulary)
    test_contents = [set(contents) for contents in pictures.contents[TRAIN_PICTURES:]]

    recalls = []
    absent_counts = []
    distractor_counts = []
    for named, present in zip(named_by_picture, test_contents, strict=True):
        recalls.append(len(named & present) / len(present))
        absent_counts.append(len(named & (vocabulary - present)))
        distractor_counts.append(len(named - vocabulary))

    standard_error = np.std(recalls) / np.sqrt(TEST_PICTURES)
    print(
        f"  {method:10}{np.mean(recalls):6.1%} ± {standard_error:.1%}"
        f"{np.mean(absent_counts):7.2f}{np.mean(distractor_counts):7.2f}",
        flush=True,
    )


def compare_methods(title: str, pictures: Pictures, folder: Path) -> None:
    """Explain the test pictures with each method, and print a row for each."""
    write_dataset(pictures, folder)
    concepts = write_concepts(pictures, folder)

    named = {method: named_by_us(folder, method) for method in ("grounded", "paper")}
    named["SpLiCE"] = named_by_splice(folder, concepts)

    print(f"{title}: share of contents named; per picture, absent contents and distractors named")
    for method, named_by_picture in named.items():
        print_score(method, named_by_picture, pictures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("imagenette", type=Path, help="Imagenette's train or val folder")
    parser.add_argument("--keep", type=Path, help="leave the pictures and runs in this folder")
    arguments = parser.parse_args()

    rng = np.random.default_rng(0)
    count = TRAIN_PICTURES + TEST_PICTURES
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)

        pairs = known_pictures.pairs(arguments.imagenette, count, rng)
        compare_methods("Two photographs", pairs, folder / "pairs")

        shapes = known_pictures.shapes(count, rng)
        compare_methods("Shapes", shapes, folder / "shapes")


if __name__ == "__main__":
    main()
